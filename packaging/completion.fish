# Completes ebbtide in fish. The program itself says what may follow.

function __ebbtide_offers
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l offers ($words[1] --complete $words[2..] "$typed" 2>/dev/null)
    switch "$offers[1]"
        case :files
            __fish_complete_path "$typed"
        case :folders
            __fish_complete_directories "$typed"
        case '*'
            string join \n -- $offers
    end
end

complete -c ebbtide -f -a '(__ebbtide_offers)'
