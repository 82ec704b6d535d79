"""Uses the client that was generated as the package `ledger`. Takes the server's URL and a token."""

import sys

from ledger import AuthenticatedClient
from ledger.api.fleet import get_node, list_nodes
from ledger.api.templates import create_preview, export_template, list_templates
from ledger.models import PreviewRequest

client = AuthenticatedClient(base_url=sys.argv[1], token=sys.argv[2], raise_on_unexpected_status=True)

nodes = list_nodes.sync(client=client, cluster="prod-us").items
assert nodes and all(node.cluster == "prod-us" for node in nodes)
assert get_node.sync(str(nodes[0].id), client=client).timeline

template = list_templates.sync(client=client, cluster="prod-us", kind="EC2NodeClass").items[0]
source = export_template.sync(str(template.id), client=client).replace("\nspec:\n", "\nspec:\n  detailedMonitoring: true\n")
preview = create_preview.sync(client=client, body=PreviewRequest(cluster="prod-us", source=source))
assert preview.valid and preview.replaced, preview
