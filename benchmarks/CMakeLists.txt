visor_find_google_benchmark()
visor_add_program(visor-bench visor_bench.cpp)
target_link_libraries(visor-bench PRIVATE benchmark::benchmark)
visor_add_program(visor-pilot-bench pilot_bench.cpp)
