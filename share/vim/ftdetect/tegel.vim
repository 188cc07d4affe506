autocmd BufNewFile,BufRead *.alg setfiletype tegel
autocmd BufNewFile,BufRead *.sched setfiletype tegelsched
