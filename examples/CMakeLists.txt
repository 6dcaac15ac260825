add_every_subdirectory(.)
