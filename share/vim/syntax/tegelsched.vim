" tegel's schedules. A transform is known by its place: it starts a statement or follows the =.
if exists("b:current_syntax")
  finish
endif

runtime! syntax/tegel.vim

syntax keyword tegelDeclaration sequence yield alternatives print
syntax keyword tegelKeyword into from along by at ahead
syntax match tegelTransform /\v((^|[{;=])\s*)@<=<\h\w*>\ze\s+((in|and|or|then|else)>)@!([%"]=\h|")/
syntax match tegelHandle "%\h\w*"

highlight default link tegelTransform Function
highlight default link tegelHandle Identifier

let b:current_syntax = "tegelsched"
