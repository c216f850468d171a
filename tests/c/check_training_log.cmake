# A run that stops and resumes must log the same epoch 25 as one that does not, and must converge.

function(run_example)
  execute_process(COMMAND ${PROGRAM} ${ARGN} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

foreach(ending parquet arrow)
  file(REMOVE straight.${ending} resumed.${ending})
  run_example(straight.${ending} 30 25)
  set(wanted "resuming after 10 epochs\n${output}")
  run_example(resumed.${ending} 10)
  run_example(resumed.${ending} 30 25)
  if(NOT output STREQUAL wanted OR NOT output MATCHES "\\[0\\.9[0-9]+, -1\\.9[0-9]+, 2\\.9")
    message(FATAL_ERROR "The resumed run printed\n${output}and not\n${wanted}")
  endif()
endforeach()
