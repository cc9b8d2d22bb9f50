add_executable(fault_injector calls.cpp main.cpp)
