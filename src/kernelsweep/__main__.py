from kernelsweep.cli import main

main()
