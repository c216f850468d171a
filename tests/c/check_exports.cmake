# Fails unless LIBRARY exports batten_* symbols, and nothing else but what a sanitizer adds.
execute_process(COMMAND ${NM} --extern-only --defined-only ${LIBRARY} OUTPUT_VARIABLE listing
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [A-Za-z] [^\n]+" strangers "${listing}")
list(FILTER strangers EXCLUDE REGEX " _?(batten_|__odr_asan|___asan)")
if(strangers OR NOT listing MATCHES "batten_writer_append")
  message(FATAL_ERROR "${LIBRARY} exports the wrong symbols: ${strangers}")
endif()
