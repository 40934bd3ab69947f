#!/usr/bin/env bash
# Installs the last commit into fresh environments, from a built wheel and from a git URL, and uses it from elsewhere.
source "$(dirname "$0")/common.sh"

checkout=$PWD
work=$RIGS/installed
export_commit "$work/source"
cd "$work"

try() {
    local name=$1 requirement=$2
    rm -rf "$name"
    python3 -m venv "$name"
    "$name/bin/pip" install --quiet --disable-pip-version-check "$requirement" amqtt
    "$name/bin/stillwatch" demo >"$name/printed" 2>"$name/log" &
    check "$name: the page comes up" within 300 grep -q "web page is at" "$name/log"
    check "$name: its scripts are served" python3 -c 'import sys, urllib.request; urllib.request.urlopen(sys.argv[1])' \
        "$(grep -o 'http://.*' "$name/log")main.js"
    check "$name: the demo ends well" wait $!
    for type in start end clip verdict; do
        check "$name: a subscriber gets $type" grep -q "\"type\": \"$type\"" "$name/printed"
    done
}

rm -rf dist
python3 -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir dist ./source
try wheel dist/*.whl
try git "git+file://$checkout"
