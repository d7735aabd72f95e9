#!/usr/bin/env bash
# hunt.sh fetch|run methods|test DIR [REGEXP]: for each line of methods.txt or test.txt that
# matches, prepares a folder in DIR, or runs that command of racehunt there and keeps its report.
# Only fetch needs a network.
set -euo pipefail
action=$1 command=$2 dir=$3 only=${4:-.}

# Methods are checked from an empty module that requires theirs. Tests may write beside
# their source, so they run in a copy.
fetch() {
	printf 'module hunt\n\ngo 1.26\n' >go.mod
	go get "${packages[@]/%/@$version}" || return
	[ "$command" = test ] || return 0
	rm -rf copy
	cp -R "$(go list -m -f '{{.Dir}}' "$module")" copy && chmod -R u+w copy && cd copy || return
	[ -f go.mod ] || go mod init "$module"
	go list -mod=mod -deps -test "${packages[@]}" >/dev/null
}

run() {
	local out=$PWD/out
	rm -rf "$out"
	[ "$command" = methods ] || cd copy
	# shellcheck disable=SC2086 # FLAGS is a list
	"${RACEHUNT:-racehunt}" "$command" -seed 1 -out "$out" ${FLAGS:-} "${packages[@]}"
}

grep -v '^#' "$(dirname "$0")/$command.txt" | grep -E -- "$only" | while read -r pinned folders; do
	module=${pinned%@*} version=${pinned#*@} packages=()
	for folder in $folders; do
		path=$module/$folder
		packages+=("${path%/.}")
	done
	name=${module#github.com/}
	here=$dir/$command/${name//\//_}
	log=$here/$action.txt
	mkdir -p "$here"
	status=0
	(cd "$here" && "$action") >"$log" 2>&1 </dev/null || status=$?
	if [ "$action" = run ] || [ "$status" != 0 ]; then
		echo "$module: $(grep -E '^racehunt: (pass|fail|incomplete),' "$log" || tail -n 1 "$log")"
	fi
done
