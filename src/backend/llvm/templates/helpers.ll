; Every module starts as this, and what its kernel does not call is dropped.
;
; These are called in the middle of a tile, so they use no vector register, and their calling
; convention says so: the caller's accumulators stay where they are.

; Copies `count` elements of `size` bytes, or none if that is not positive. Nothing beyond them is
; touched: the last move overlaps the one before.
define internal preserve_allcc void @tegel.copy_prefix(ptr %to, ptr %from, i64 %count, i64 %size) #0 {
  %any = icmp sgt i64 %count, 0
  br i1 %any, label %some, label %done
some:
  %bytes = mul i64 %count, %size
  %eight = icmp uge i64 %bytes, 8
  br i1 %eight, label %words, label %short

words:
  %last.word = sub i64 %bytes, 8
  br label %word
word:
  %at = phi i64 [ 0, %words ], [ %next, %word ]
  %within = call i64 @llvm.umin.i64(i64 %at, i64 %last.word)
  %word.from = getelementptr i8, ptr %from, i64 %within
  %word.to = getelementptr i8, ptr %to, i64 %within
  %word.value = load i64, ptr %word.from, align 1
  store i64 %word.value, ptr %word.to, align 1
  %next = add i64 %at, 8
  %more.words = icmp ult i64 %next, %bytes
  br i1 %more.words, label %word, label %done

short:
  %left = phi i64 [ %bytes, %some ], [ %byte, %short ]
  %byte = sub i64 %left, 1
  %byte.from = getelementptr i8, ptr %from, i64 %byte
  %byte.to = getelementptr i8, ptr %to, i64 %byte
  %byte.value = load i8, ptr %byte.from
  store i8 %byte.value, ptr %byte.to
  %more.bytes = icmp ne i64 %byte, 0
  br i1 %more.bytes, label %short, label %done

done:
  ret void
}

; Copies the elements whose bits are set, a run of neighbours at a time.
define internal preserve_allcc void @tegel.copy_lanes(ptr %to, ptr %from, i64 %mask, i64 %size) #0 {
start:
  %any = icmp ne i64 %mask, 0
  br i1 %any, label %run, label %done
run:
  %bits = phi i64 [ %mask, %start ], [ %rest, %run ]
  %first = call i64 @llvm.cttz.i64(i64 %bits, i1 true)
  ; Adding the lowest bit carries to the end of its run.
  %lowest = shl i64 1, %first
  %carried = add i64 %bits, %lowest
  %end = call i64 @llvm.cttz.i64(i64 %carried, i1 false)
  %count = sub i64 %end, %first
  %skip = mul i64 %first, %size
  %run.from = getelementptr i8, ptr %from, i64 %skip
  %run.to = getelementptr i8, ptr %to, i64 %skip
  call preserve_allcc void @tegel.copy_prefix(ptr %run.to, ptr %run.from, i64 %count, i64 %size)
  %rest = and i64 %bits, %carried
  %more = icmp ne i64 %rest, 0
  br i1 %more, label %run, label %done
done:
  ret void
}

declare i64 @llvm.umin.i64(i64, i64)
declare i64 @llvm.cttz.i64(i64, i1)

attributes #0 = { noinline noimplicitfloat nounwind willreturn memory(argmem: readwrite) }
