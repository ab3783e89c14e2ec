# Commands and flags come from --help, so they are always the installed program's.
function __gpumem_exporter_words
    set -l words (commandline -opc)
    set -l command (string match -rv '^-' -- $words[2..2])
    if string match -q -- '-*' (commandline -ct)
        $words[1] $command --help 2>/dev/null | sed -n 's/^  \(--[^ =]*=\?\)[^ ]* */\1\t/p
            /^Collectors/,/^$/s/^  \([^ ]*\) *\(.*\)/--collector.\1\t\2\n--no-collector.\1\t\2/p'
    else if test (count $words) = 1
        $words[1] --help 2>/dev/null | sed -n '/^Commands/,/^$/s/^  \([^ ]*\) */\1\t/p'
    end
end
complete -c gpumem_exporter -a '(__gpumem_exporter_words)'
