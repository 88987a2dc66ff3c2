#!/usr/bin/env bash
# A few rounds of the campaign, which take in each lane, both blows and hem_finalize.
exec "${srcdir:?}/tests/faults/campaign" 12 13
