#!/usr/bin/env bash
# The API's suites hold with the progress thread too.
source "${srcdir:?}/tests/lib.sh"
source "$srcdir/tests/threads/jobs.sh"

HEM_PROGRESS_THREAD=1 passes shared 3 tests/api/suites
