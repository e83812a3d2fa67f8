from stream_nb.cli import main

main()
