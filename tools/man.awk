# Turns a tool's --help into its man page: usage, summary, options and notes.
function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return (text ~ /^[.']/ ? "\\&" : "") text
}

NR == 1 {
    name = $2
    operands = substr($0, index($0, $3))
    next
}

NR == 2 {
    printf ".\\\" Made from %s --help by `make man-pages`.\n", name
    printf ".TH %s 1 \"\" hem \"hem's tools\"\n", toupper(name)
    printf ".SH NAME\n%s \\- %s\n", name, escaped(tolower(substr($0, 1, 1)) substr($0, 2, length($0) - 2))
    printf ".SH SYNOPSIS\n.B %s\n%s\n.SH DESCRIPTION\n", name, escaped(operands)
}

/^$/ {
    print ++part == 1 ? ".SH OPTIONS" : ".SH NOTES"
    next
}

part == 1 {
    sub(/^ +/, "")
    gap = index($0, "  ")
    meaning = substr($0, gap)
    sub(/^ +/, "", meaning)
    printf ".TP\n.B %s\n%s\n", escaped(substr($0, 1, gap - 1)), escaped(meaning)
    next
}

/^Example: / {
    printf ".SH EXAMPLE\n.nf\n%s\n.fi\n", escaped(substr($0, 10))
    next
}

{ print escaped($0) }

END {
    print ".SH EXIT STATUS\n0 on success, and 2 if the command line is wrong. Any other is a failure."
    if (name != "hem_run" && name != "ucx_dev_query")
        print ".SH ENVIRONMENT\nThe\n.B HEM_*\nand\n.B UCX_*\nvariables that hem's manual lists under Settings."
    print ".SH SEE ALSO"
    split("hem_run hem_pingpong hem_collbench hem_stencil ucx_dev_query", tools)
    for (i = 1; i in tools; i++)
        if (tools[i] != name)
            printf ".BR %s (1),\n", tools[i]
    print "and the manual, which is installed in share/doc/hem."
}
