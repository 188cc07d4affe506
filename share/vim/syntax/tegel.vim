" tegel's algorithms. Schedules have the same expressions, and build on this.
if exists("b:current_syntax")
  finish
endif

syntax keyword tegelDeclaration input output inout array param const let fn require import
syntax keyword tegelKeyword for repeat while in where if then else and or not pad
syntax keyword tegelType bool index i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64
syntax keyword tegelConstant true false pi inf nan
syntax match tegelConstant "\v(<pad\s+)@<=(edge|reflect|symmetric|wrap)>"
syntax match tegelCall "\v<\h\w*\ze\("
syntax match tegelNumber "\v<(0[xX]\x+|\d+(\.\d+)?([eE][-+]?\d+)?)>"
syntax match tegelString +"[^"]*"+
syntax match tegelComment "#.*" contains=@Spell

highlight default link tegelDeclaration Statement
highlight default link tegelKeyword Keyword
highlight default link tegelType Type
highlight default link tegelConstant Constant
highlight default link tegelCall Function
highlight default link tegelNumber Number
highlight default link tegelString String
highlight default link tegelComment Comment

let b:current_syntax = "tegel"
