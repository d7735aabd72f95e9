#!/usr/bin/env bash
# hunt.sh fetch|run DIR [REGEXP]: for each line of packages.txt that matches, makes an empty
# module in DIR that requires it, or runs racehunt methods there. Only fetch needs the network.
set -euo pipefail
action=$1 dir=$2 only=${3:-.}
list=$(dirname "$0")/packages.txt

grep -v '^#' "$list" | grep -E -- "$only" | while read -r pinned folders; do
	module=${pinned%@*} packages=() versioned=()
	for folder in $folders; do
		path=$module/$folder
		packages+=("${path%/.}") versioned+=("${path%/.}@${pinned#*@}")
	done
	name=${module#github.com/}
	here=$dir/${name//\//_}
	mkdir -p "$here"
	if [ "$action" = fetch ]; then
		(cd "$here" && printf 'module hunt\n\ngo 1.26\n' >go.mod && go get "${versioned[@]}" 2>fetch.txt) ||
			echo "$module: $(tail -n 1 "$here/fetch.txt")"
	else
		rm -rf "$here/out"
		# shellcheck disable=SC2086 # FLAGS is a list
		(cd "$here" && "${RACEHUNT:-racehunt}" methods -seed 1 -out out ${FLAGS:-} "${packages[@]}" >report.txt 2>&1 </dev/null) || true
		echo "$module: $(grep -E '^racehunt: (pass|fail|incomplete),' "$here/report.txt" || tail -n 1 "$here/report.txt")"
	fi
done
