#!/usr/bin/env bash
# Usage: links.sh [INSTALLED_MANUAL]
# The manual's links lead to files and headings that exist, and the README lists every page.
source "${srcdir:?}/tests/lib.sh"
cd "${1-$srcdir}" || exit

# anchors PAGE: its headings, as links spell them.
anchors() {
    sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p}' "$1"
}

links=0
while IFS=: read -r page link; do
    link=${link#']('} link=${link%')'}
    [[ $link != http*://* ]] || continue
    target=$page
    [[ $link == '#'* ]] || target=${page%"${page##*/}"}${link%%#*}
    [[ -e $target ]] || fail "$page links to $link, which does not exist"
    [[ $link != *'#'* ]] || grep -qxF -- "${link#*#}" <<<"$(anchors "$target")" ||
        fail "$page links to $link, but there is no such heading"
    links=$((links + 1))
done < <(grep -oE '\]\([^) ]+\)' README.md docs/*.md)
((links > 0)) || fail "found no links"

for page in docs/*.md; do
    grep -qF "]($page)" README.md || fail "the README does not list $page"
done
