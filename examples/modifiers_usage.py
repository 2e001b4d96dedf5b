"""Modifiers of your own, each scoped to a tool or a toolkit. Needs no server."""

from toolmod import Toolbox, after_execute, before_execute, schema_modifier, tool


@tool(toolkit="tracker")
def open_ticket(title: str, labels: list[str] | None = None) -> dict:
    """Open a ticket."""
    return {"title": title, "labels": labels}


@tool(toolkit="tracker")
def count_tickets() -> int:
    """Count the open tickets."""
    return 3


@tool(toolkit="chat")
def post_message(text: str) -> str:
    """Post to the team's channel."""
    return f"Posted: {text}"


@schema_modifier(tools=["open_ticket"])
def warn_of_duplicates(tool, toolkit, schema):
    schema.description += " Look for a duplicate first."
    return schema


@before_execute(tools=["open_ticket"])
def label_as_automated(tool, toolkit, params):
    params.arguments["labels"] = [*(params.arguments.get("labels") or []), "automated"]
    return params


@after_execute(toolkits=["tracker"])
def log_response(tool, toolkit, response):
    print(f"  log: {toolkit}/{tool} successful={response.successful}")
    return response


tools = [open_ticket, count_tickets, post_message]
modifiers = [warn_of_duplicates, label_as_automated, log_response]

if __name__ == "__main__":
    session = Toolbox(tools, modifiers=modifiers).session()

    print("Schema enhancement: one description is longer")
    for schema in session.tools():
        print(f"  {schema.name}: {schema.description}")

    print("Parameter injection and response logging")
    print(" ", session.execute_tool("open_ticket", {"title": "Login fails"}).data)

    print("Filtering: the tracker's other tool is logged, and the chat's is not")
    print(" ", session.execute_tool("count_tickets").data)
    print(" ", session.execute_tool("post_message", {"text": "Deployed"}).data)
