#!/bin/sh
# Prints the C that defines embedded_files (embedded.h), for the files named as arguments.
set -eu
echo '#include "base/embedded.h"'
echo 'const Source embedded_files[] = {'
for file; do
    echo "{\"$file\", \"\""
    od -An -v -to1 "$file" | sed 's/ /\\/g; s/.*/"&"/'
    echo ", $(wc -c <"$file")},"
done
echo '{0}};'
