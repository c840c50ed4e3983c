add_test(NAME model COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh small)
set_tests_properties(model PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
