# Run as a script: writes OUTPUT, which defines `reducer_source_hash` as one hash of the files in SOURCES.
foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash ${hashes})
file(WRITE ${OUTPUT} "namespace imgcheck {\nextern const char* const reducer_source_hash = \"${hash}\";\n}\n")
