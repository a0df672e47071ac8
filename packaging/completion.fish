# Completes ebbtide in fish. The program itself says what may follow.

function __ebbtide_offers
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l option (string match -r -- '^--[^=]+=' "$typed")
    if set -q option[1]
        set -a words (string trim -r -c = -- $option)
        set typed (string replace -- $option '' $typed)
    end
    set -l offers ($words[1] --complete $words[2..] "$typed" 2>/dev/null)
    switch "$offers[1]"
        case :files
            set offers (__fish_complete_path "$typed")
        case :folders
            set offers (__fish_complete_directories "$typed")
    end
    string join \n -- "$option"$offers
end

complete -c ebbtide -f -a '(__ebbtide_offers)'
