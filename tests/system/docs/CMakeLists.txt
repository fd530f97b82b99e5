# The snippets use the plain compiler and Python, which cannot load a sanitized library.
if(NOT TNIO_SANITIZE)
  set(modules "${PROJECT_BINARY_DIR}/python:${TNIO_PYARROW}")
  foreach(name commands fragments references)
    tnio_add_pytest(test_${name}.py)
    set_property(TEST docs_py_${name} APPEND PROPERTY
      ENVIRONMENT "PYTHONPATH=${modules}")
  endforeach()
endif()
