#!/usr/bin/env bash
source "${srcdir:?}/tests/lib.sh"

CK_RUN_SUITE=pair assert_ok ranks 2 tests/unit/footprint
CK_RUN_SUITE=four assert_ok ranks 4 tests/unit/footprint
