# A serial oracle for hem_stencil: the textbook iteration on the problem that docs/tools.md states.
# Set size (XxY or XxYxZ), iterations and tolerance. Prints JSON.
function abs(v) { return v < 0 ? -v : v }

BEGIN {
    dims = split(size, n, "x")
    split("5 3 1", halves)
    for (a = 1; a <= dims; a++) {
        k[a] = (n[a] < 2 * halves[a] ? 1 : halves[a]) * atan2(0, -1) / (n[a] + 1)
        peak += k[a] ^ 2
    }
    for (x = 1; x <= n[1]; x++)
        for (y = 1; y <= n[2]; y++)
            for (z = 1; z <= (dims == 3 ? n[3] : 1); z++)
                exact[x, y, z] = sin(k[1] * x) * sin(k[2] * y) * (dims == 3 ? sin(k[3] * z) : 1)
    do {
        residual = 0
        for (cell in exact) {
            split(cell, at, SUBSEP)
            x = at[1]; y = at[2]; z = at[3]
            around = u[x - 1, y, z] + u[x + 1, y, z] + u[x, y - 1, z] + u[x, y + 1, z] \
                   + u[x, y, z - 1] + u[x, y, z + 1]
            defect = abs(peak * exact[cell] + around - 2 * dims * u[cell]) / peak
            if (defect > residual) residual = defect
            fresh[cell] = (around + peak * exact[cell]) / (2 * dims)
        }
        for (cell in exact) u[cell] = fresh[cell]
    } while (++done < iterations + 0 && residual >= tolerance + 0)
    for (cell in exact)
        if (abs(u[cell] - exact[cell]) > error) error = abs(u[cell] - exact[cell])
    printf "{\"iterations\": %d, \"residual\": %.17g, \"error\": %.17g}\n", done, residual, error
}
