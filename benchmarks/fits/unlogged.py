"""The `likewise` command with the logging of lists taken out, to measure what that costs."""

from app.cli.main import main
from app.service.lists.delivery import Delivery

if __name__ == "__main__":
    Delivery.log = lambda *_: {}  # type: ignore[method-assign, assignment]
    main()
