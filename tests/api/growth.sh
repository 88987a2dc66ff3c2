#!/usr/bin/env bash
source "${srcdir:?}/tests/lib.sh"

CK_RUN_SUITE=pair assert_ok ranks 2 tests/api/growth
CK_RUN_SUITE=four assert_ok ranks 4 tests/api/growth
