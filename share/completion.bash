# Completion of tegel's commands, options, files and argument names, for bash.
# It reads the program's own help, and so knows whatever that does.

_tegel_listed() {
    "$1" help 2>/dev/null | sed -n "/^$2/,/^\$/s/^  \([a-z_]*\) .*/\1/p"
}

# The inputs, outputs and params of the algorithm on the line, each with its =.
_tegel_arguments() {
    local word
    for word in "${COMP_WORDS[@]}"; do
        [[ $word == *.alg && -f $word ]] || continue
        sed -nE 's/^\s*(input|output|param)\s+(\w+).*/\2=/p' -- "$word"
    done
}

_tegel_files() {
    local file
    compopt -o filenames 2>/dev/null
    while IFS= read -r file; do
        [[ -d $file || $file =~ $2 ]] && COMPREPLY+=("$file")
    done < <(compgen -f -- "$1")
}

_tegel() {
    local tegel=$1 word=$2 before=$3 command=${COMP_WORDS[1]} choices=
    local targets='host x86-64-v3 x86-64-v4 alderlake sapphirerapids znver4 aarch64 neoverse-n1 cuda sim'
    COMPREPLY=()
    # Bash splits NAME=VALUE into three words.
    [[ ${COMP_WORDS[COMP_CWORD]} == = ]] && before='=' word=
    if ((COMP_CWORD == 1)); then
        choices="$(_tegel_listed "$tegel" Commands) --help --version"
    elif [[ $command == help ]]; then
        choices="$(_tegel_listed "$tegel" Commands) $(_tegel_listed "$tegel" Transforms)"
    elif [[ $before == --target ]]; then
        choices=$targets
    elif [[ $before == --emit ]]; then
        choices='tile loop tiny arith gpu llvm asm ptx all'
    elif [[ $before == --simulate ]]; then
        choices='tile loop tiny arith gpu'
    elif [[ $before == = ]]; then
        choices=random
        _tegel_files "$word" '\.(npy|png|jpe?g)$'
    elif [[ $word == -* ]]; then
        choices=$("$tegel" help "$command" 2>/dev/null | sed -nE 's/^  (--?[A-Za-z-]+).*/\1/p')
    elif [[ $before == @(-o|--ir|--html) || $command == opt ]]; then
        _tegel_files "$word" .
    else
        [[ $command == compile ]] || choices=$(_tegel_arguments)
        _tegel_files "$word" '\.(alg|sched)$'
    fi
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$choices" -- "$word")
    [[ ${#COMPREPLY[@]} == 1 && $COMPREPLY == *= ]] && compopt -o nospace 2>/dev/null
    return 0
}

complete -F _tegel tegel
