# shellcheck shell=bash
# Commands and flags come from --help, so they are always the installed program's.
_gpumem_exporter() {
	local word=$2 command=serve words
	[[ $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} != -* ]] && command=${COMP_WORDS[1]}
	if [[ $word == -* ]]; then
		words=$("$1" "$command" --help 2>/dev/null | sed -n 's/^  \(--[^ =]*=\?\).*/\1/p
			/^Collectors/,/^$/s/^  \([^ ]*\) .*/--collector.\1 --no-collector.\1/p')
	elif [[ $COMP_CWORD == 1 ]]; then
		words=$("$1" --help 2>/dev/null | sed -n '/^Commands/,/^$/s/^  \([^ ]*\) .*/\1/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$word")
	[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
	return 0
}
complete -o default -F _gpumem_exporter gpumem_exporter
