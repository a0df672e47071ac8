#compdef ebbtide
# Completes ebbtide in zsh. The program itself says what may follow.

local -a before offers
before=("${(@)words[2,CURRENT-1]}")
compset -P 1 '--*=' && before+=(${IPREFIX%=})
offers=(${(f)"$(${~words[1]} --complete "${before[@]}" "$PREFIX" 2>/dev/null)"})
case $offers[1] in
:files) _files ;;
:folders) _files -/ ;;
*)
    offers=(${${offers%$'\t'}/$'\t'/:})
    _describe ebbtide offers
    ;;
esac
