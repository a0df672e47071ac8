# shellcheck shell=bash
# Completes ebbtide in bash. The program itself says what may follow.

_ebbtide() {
    local word words=() typed=${COMP_WORDS[COMP_CWORD]} offers=()
    # Bash makes three words of --format=csv.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == = ]] || words+=("$word")
    done
    [[ $typed != = ]] || typed=
    mapfile -t offers < <("${COMP_WORDS[0]/#\~/$HOME}" --complete "${words[@]}" "$typed" 2>/dev/null)
    COMPREPLY=()
    case ${offers[0]-} in
    :files) compopt -o default ;;
    :folders) compopt -o dirnames ;;
    *) COMPREPLY=("${offers[@]%%$'\t'*}") ;;
    esac
}

complete -F _ebbtide ebbtide
