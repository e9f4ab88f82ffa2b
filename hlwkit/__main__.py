from hlwkit.cli import main

main()
