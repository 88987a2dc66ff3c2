#!/bin/bash
# ucx_dev_query reports the same names and attributes as UCX's own ucx_info.
source "${srcdir:?}/tests/lib.sh"
need jq ucx_info

# A size of our choosing shows that the figures are read and not remembered.
export UCX_MM_SEG_SIZE=12345
report=$(limited ./ucx_dev_query --json)
limited ucx_info -d >"$tmp/info"
assert_ok jq -Rs --argjson report "$report" -f "$srcdir/tests/discover/ucx_info.jq" "$tmp/info"
assert_json "$out" '.compared >= 8 and .only_ucx_info == [] and .only_ours == []'

assert_ok limited ./ucx_dev_query
assert_equal "${out%%$'\nPorts:'*}" "Resources:
$(awk '/Memory domain:/ { domain = $4 }
       /Component:/ { print "    " ($3 == domain ? "" : $3 "/") domain }
       /Transport:/ { transport = $3 }
       /  Device:/ { print "        " $3 "/" transport }' "$tmp/info")"
