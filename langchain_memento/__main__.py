from langchain_memento.cli.main import main

main()
