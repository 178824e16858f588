"""What the LangChain and LangGraph adapters share. None of it is public."""
