#compdef gpumem_exporter
# Commands and flags come from --help, so they are always the installed program's.
local command=serve
local -a found
[[ $CURRENT -gt 2 && $words[2] != -* ]] && command=$words[2]
if compset -P '--*='; then
	_files
elif [[ $PREFIX == -* ]]; then
	found=(${(f)"$($words[1] $command --help 2>/dev/null | sed -n 's/^  \(--[^ =]*\)[^ ]* */\1:/p
		/^Collectors/,/^$/s/^  \([^ ]*\) *\(.*\)/--collector.\1:\2\n--no-collector.\1:\2/p')"})
	_describe flag found
elif (( CURRENT == 2 )); then
	found=(${(f)"$($words[1] --help 2>/dev/null | sed -n '/^Commands/,/^$/s/^  \([^ ]*\) */\1:/p')"})
	_describe command found
else
	_files
fi
