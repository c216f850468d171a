# Fails unless LIBRARY exports just the functions that pinned_interface.c lists, beside what a
# sanitizer adds. It runs nothing that was built, so it serves a cross build too.
execute_process(COMMAND ${NM} --extern-only --defined-only ${LIBRARY} OUTPUT_VARIABLE listing
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [A-Za-z] [^\n]+" exported "${listing}")
list(FILTER exported EXCLUDE REGEX " _?(__odr_asan|___asan)")
list(TRANSFORM exported REPLACE "^ . _?" "")

file(READ ${CMAKE_CURRENT_LIST_DIR}/pinned_interface.c pins)
string(REGEX MATCHALL "\nPIN_FUNCTION\\([ \n]*[a-z0-9_]+" pinned "${pins}")
list(TRANSFORM pinned REPLACE "\nPIN_FUNCTION\\([ \n]*" "")

set(missing ${pinned})
list(REMOVE_ITEM missing ${exported})
list(REMOVE_ITEM exported ${pinned})
if(missing)
  message(SEND_ERROR "${LIBRARY} lacks ${missing}, which released programs call. Put it back.")
endif()
if(exported)
  message(SEND_ERROR "${LIBRARY} also exports ${exported}. Adding a function is fine: if it is "
                     "meant to stay for ever, pin it in tests/c/pinned_interface.c.")
endif()
