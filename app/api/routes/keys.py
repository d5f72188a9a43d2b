from app.api.routing import TheService, router
from app.service.access import keys
from app.service.access.keys import KeyReply, KeyRequest
from app.service.replies import Listing
from app.values import Id

routes = router("Keys", "/v1/keys", reading="admin")


@routes.get("")
def list_keys(service: TheService) -> Listing[KeyReply]:
    """The stored keys, without their secrets."""
    return {"results": keys.every(service.installation)}


@routes.post("", status_code=201)
async def create_key(service: TheService, body: KeyRequest) -> KeyReply:
    """Makes a key, and shows it this once."""
    return await service.write_shared(keys.create, body)


@routes.delete("/{key_id}", status_code=204)
async def revoke_key(service: TheService, key_id: Id) -> None:
    """Revokes a key at once."""
    await service.write_shared(keys.revoke, key_id)
