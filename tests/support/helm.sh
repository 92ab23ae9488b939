#!/bin/sh
# The real helm, which is asked each question only once. Starting it is most of a test's cost.
# `real` beside this file is the program, and `answers/` holds what it has said.
here=${0%/*}
for chart; do :; done
case "$*" in
"version --template={{.Version}}") key=version values= ;;
"template --values=- "*--values=*) exec "$here/real" "$@" ;;
"template --values=- "*)
    # A chart that can render differently each time, or that is packed, always goes to helm.
    if [ ! -d "$chart" ] || [ -d "$chart/charts" ] ||
        grep -rqE 'rand[A-Z]|uuid|shuffle|gen[A-Z]|crypt|htpasswd|\bnow\b' "$chart"; then
        exec "$here/real" "$@"
    fi
    values=$(cat)
    words=$*
    key=$({
        printf '%s\n' "${words%"$chart"}" "$values"
        cd "$chart" && find . -type f -exec sha256sum {} + | sort
    } | sha256sum)
    ;;
*) exec "$here/real" "$@" ;;
esac

answer=$here/answers/${key%% *}
[ -f "$answer" ] && exec cat "$answer"
printf %s "$values" | "$here/real" "$@" >"$answer.$$" 2>"$answer.$$.err"
code=$?
cat "$answer.$$"
if [ $code != 0 ] || [ -s "$answer.$$.err" ]; then
    cat "$answer.$$.err" >&2
else
    mv "$answer.$$" "$answer"
fi
exit $code
