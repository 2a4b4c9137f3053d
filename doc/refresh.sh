#!/usr/bin/env bash
# Prints the page that is named, with its generated parts made afresh. Run it in the build folder.
set -euo pipefail

while IFS= read -r line; do
    printf '%s\n' "$line"
    case $line in
    '$ sm100emit'*' --help')
        read -ra words <<<"${line#'$ sm100emit'}"
        ./sm100emit "${words[@]}" | sed -z 's/\nKeys that .*//'
        until [ "$line" = '```' ]; do IFS= read -r line; done
        echo "$line"
        ;;
    '<!-- The rest is written by'*)
        exec tests/config/key_list
        ;;
    esac
done <"$1"
