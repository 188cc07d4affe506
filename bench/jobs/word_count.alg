# How many lines and words a text has.
input  text:  u8[N] pad 32
output lines: i64[]
output words: i64[]

fn is_space(letter) = letter == 32 or 9 <= letter <= 13

lines[] = sum(i64(text[i] == 10) for i in 0..N)
words[] = sum(i64(is_space(text[i - 1]) and not is_space(text[i])) for i in 0..N)
