# build/python holds the package as links, for use from the checkout: PYTHONPATH=build/python.
set(package "${CMAKE_CURRENT_BINARY_DIR}/tnio")
file(REMOVE_RECURSE "${package}")
file(MAKE_DIRECTORY "${package}")
file(GLOB entries CONFIGURE_DEPENDS tnio/*.py tnio/adapters)
foreach(entry IN LISTS entries ITEMS "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/lib")
  get_filename_component(name "${entry}" NAME)
  file(CREATE_LINK "${entry}" "${package}/${name}" SYMBOLIC)
endforeach()
