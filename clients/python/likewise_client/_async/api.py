# Made by clients/python/generate.py. Do not edit.

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack, cast

from likewise_client import types
from likewise_client._async.transport import AsyncTransport
from likewise_client._encoding import Id, segment


class AsyncApi:
    """Each route as a method that is named by its `operationId`. Keyword arguments are its query."""

    def __init__(self, transport: AsyncTransport, dataset: str) -> None:
        self._call = transport.call
        self._dataset = f"/v1/datasets/{segment(dataset)}"

    async def recommend_for_user(self, user: Id, **query: Unpack[types.RecommendForUserQuery]) -> types.Recommendations:
        return cast(
            "types.Recommendations",
            await self._call(
                "recommend_for_user", "GET", f"{self._dataset}/users/{segment(user)}/recommendations", query=query
            ),
        )

    async def recommend_by_query(self, **query: Unpack[types.RecommendByQueryQuery]) -> types.Recommendations:
        return cast(
            "types.Recommendations",
            await self._call("recommend_by_query", "GET", f"{self._dataset}/recommendations", query=query),
        )

    async def recommend(self, body: types.ListRequest) -> types.Recommendations:
        return cast(
            "types.Recommendations",
            await self._call("recommend", "POST", f"{self._dataset}/recommendations", body=body),
        )

    async def recommend_page(self, body: types.PageRequest) -> types.Page:
        return cast("types.Page", await self._call("recommend_page", "POST", f"{self._dataset}/pages", body=body))

    async def recommend_in_bulk(self, body: types.BulkRequest) -> types.UserListPage:
        return cast(
            "types.UserListPage",
            await self._call("recommend_in_bulk", "POST", f"{self._dataset}/recommendations/bulk", body=body),
        )

    async def item_audience(self, item: Id, **query: Unpack[types.ItemAudienceQuery]) -> types.AudienceReply:
        return cast(
            "types.AudienceReply",
            await self._call("item_audience", "GET", f"{self._dataset}/items/{segment(item)}/audience", query=query),
        )

    async def predict_for_user(self, user: Id, **query: Unpack[types.PredictForUserQuery]) -> types.Predictions:
        return cast(
            "types.Predictions",
            await self._call(
                "predict_for_user", "GET", f"{self._dataset}/users/{segment(user)}/predictions", query=query
            ),
        )

    async def predict(self, body: types.PredictionRequest) -> types.Predictions:
        return cast("types.Predictions", await self._call("predict", "POST", f"{self._dataset}/predictions", body=body))

    async def item_neighbors(self, item: Id, **query: Unpack[types.ItemNeighborsQuery]) -> types.ItemNeighbors:
        return cast(
            "types.ItemNeighbors",
            await self._call("item_neighbors", "GET", f"{self._dataset}/items/{segment(item)}/neighbors", query=query),
        )

    async def user_neighbors(self, user: Id, **query: Unpack[types.UserNeighborsQuery]) -> types.Neighbors:
        return cast(
            "types.Neighbors",
            await self._call("user_neighbors", "GET", f"{self._dataset}/users/{segment(user)}/neighbors", query=query),
        )

    async def item_similarity(self, a: Id, b: Id, **query: Unpack[types.ItemSimilarityQuery]) -> types.SimilarityReply:
        return cast(
            "types.SimilarityReply",
            await self._call(
                "item_similarity", "GET", f"{self._dataset}/items/{segment(a)}/similarity/{segment(b)}", query=query
            ),
        )

    async def user_similarity(self, a: Id, b: Id, **query: Unpack[types.UserSimilarityQuery]) -> types.SimilarityReply:
        return cast(
            "types.SimilarityReply",
            await self._call(
                "user_similarity", "GET", f"{self._dataset}/users/{segment(a)}/similarity/{segment(b)}", query=query
            ),
        )

    async def user_profile(self, user: Id, **query: Unpack[types.UserProfileQuery]) -> types.ProfileReply:
        return cast(
            "types.ProfileReply",
            await self._call("user_profile", "GET", f"{self._dataset}/users/{segment(user)}/profile", query=query),
        )

    async def item_profile(self, item: Id, **query: Unpack[types.ItemProfileQuery]) -> types.ProfileReply:
        return cast(
            "types.ProfileReply",
            await self._call("item_profile", "GET", f"{self._dataset}/items/{segment(item)}/profile", query=query),
        )

    async def similarity_matrix(
        self, body: types.MatrixRequest, **query: Unpack[types.SimilarityMatrixQuery]
    ) -> types.SimilarityMatrix | bytes:
        return cast(
            "types.SimilarityMatrix | bytes",
            await self._call("similarity_matrix", "POST", f"{self._dataset}/similarities", body=body, query=query),
        )

    async def proximity(self, body: types.ProximityRequest) -> types.ProximityReply:
        return cast(
            "types.ProximityReply", await self._call("proximity", "POST", f"{self._dataset}/proximity", body=body)
        )

    async def put_rating(self, user: Id, item: Id, body: types.RatingBody) -> types.RatingReply:
        return cast(
            "types.RatingReply",
            await self._call(
                "put_rating", "PUT", f"{self._dataset}/users/{segment(user)}/ratings/{segment(item)}", body=body
            ),
        )

    async def delete_rating(self, user: Id, item: Id) -> None:
        await self._call("delete_rating", "DELETE", f"{self._dataset}/users/{segment(user)}/ratings/{segment(item)}")

    async def add_events(self, body: Sequence[types.Event]) -> types.Stored:
        return cast("types.Stored", await self._call("add_events", "POST", f"{self._dataset}/events", body=body))

    async def delete_events(self, **query: Unpack[types.DeleteEventsQuery]) -> types.Deleted:
        return cast(
            "types.Deleted", await self._call("delete_events", "DELETE", f"{self._dataset}/events", query=query)
        )

    async def user_history(self, user: Id, **query: Unpack[types.UserHistoryQuery]) -> types.HistoryPage:
        return cast(
            "types.HistoryPage",
            await self._call("user_history", "GET", f"{self._dataset}/users/{segment(user)}/history", query=query),
        )

    async def list_items(self, **query: Unpack[types.ListItemsQuery]) -> types.ItemOrUserPage:
        return cast(
            "types.ItemOrUserPage", await self._call("list_items", "GET", f"{self._dataset}/items", query=query)
        )

    async def get_item(self, item: Id) -> types.ItemReply:
        return cast("types.ItemReply", await self._call("get_item", "GET", f"{self._dataset}/items/{segment(item)}"))

    async def put_item(self, item: Id, body: types.ItemBody) -> types.ItemReply:
        return cast(
            "types.ItemReply", await self._call("put_item", "PUT", f"{self._dataset}/items/{segment(item)}", body=body)
        )

    async def patch_item(self, item: Id, body: types.ItemBody) -> types.ItemReply:
        return cast(
            "types.ItemReply",
            await self._call("patch_item", "PATCH", f"{self._dataset}/items/{segment(item)}", body=body),
        )

    async def delete_item(self, item: Id, **query: Unpack[types.DeleteItemQuery]) -> None:
        await self._call("delete_item", "DELETE", f"{self._dataset}/items/{segment(item)}", query=query)

    async def list_users(self, **query: Unpack[types.ListUsersQuery]) -> types.ItemOrUserPage:
        return cast(
            "types.ItemOrUserPage", await self._call("list_users", "GET", f"{self._dataset}/users", query=query)
        )

    async def get_user(self, user: Id) -> types.UserReply:
        return cast("types.UserReply", await self._call("get_user", "GET", f"{self._dataset}/users/{segment(user)}"))

    async def put_user(self, user: Id, body: types.UserBody) -> types.UserReply:
        return cast(
            "types.UserReply", await self._call("put_user", "PUT", f"{self._dataset}/users/{segment(user)}", body=body)
        )

    async def patch_user(self, user: Id, body: types.UserBody) -> types.UserReply:
        return cast(
            "types.UserReply",
            await self._call("patch_user", "PATCH", f"{self._dataset}/users/{segment(user)}", body=body),
        )

    async def erase_user(self, user: Id) -> None:
        await self._call("erase_user", "DELETE", f"{self._dataset}/users/{segment(user)}")

    async def export_user(self, user: Id) -> types.UserExport:
        return cast(
            "types.UserExport", await self._call("export_user", "GET", f"{self._dataset}/users/{segment(user)}/export")
        )

    async def merge_guest(self, user: Id, body: types.MergeBody) -> types.Merged:
        return cast(
            "types.Merged",
            await self._call("merge_guest", "POST", f"{self._dataset}/users/{segment(user)}/merge", body=body),
        )

    async def user_segments(self, user: Id, **query: Unpack[types.UserSegmentsQuery]) -> types.SegmentsReply:
        return cast(
            "types.SegmentsReply",
            await self._call("user_segments", "GET", f"{self._dataset}/users/{segment(user)}/segments", query=query),
        )

    async def list_datasets(self) -> types.Datasets:
        return cast("types.Datasets", await self._call("list_datasets", "GET", "/v1/datasets"))

    async def get_dataset(self) -> types.DatasetReply:
        return cast("types.DatasetReply", await self._call("get_dataset", "GET", f"{self._dataset}"))

    async def put_dataset(self, body: types.SettingsBody) -> types.DatasetReply:
        return cast("types.DatasetReply", await self._call("put_dataset", "PUT", f"{self._dataset}", body=body))

    async def delete_dataset(self) -> None:
        await self._call("delete_dataset", "DELETE", f"{self._dataset}")

    async def get_statistics(self) -> types.Statistics:
        return cast("types.Statistics", await self._call("get_statistics", "GET", f"{self._dataset}/statistics"))

    async def get_config(self) -> types.ConfigReply:
        return cast("types.ConfigReply", await self._call("get_config", "GET", f"{self._dataset}/config"))

    async def put_config(self, body: types.Config, **query: Unpack[types.PutConfigQuery]) -> types.Applied:
        return cast(
            "types.Applied", await self._call("put_config", "PUT", f"{self._dataset}/config", body=body, query=query)
        )

    async def import_file(self, body: bytes | Path, **query: Unpack[types.ImportFileQuery]) -> types.ImportJob:
        return cast(
            "types.ImportJob",
            await self._call("import_file", "POST", f"{self._dataset}/imports", body=body, query=query),
        )

    async def list_imports(self) -> types.PastImportPage:
        return cast("types.PastImportPage", await self._call("list_imports", "GET", f"{self._dataset}/imports"))

    async def undo_import(self, job: Id) -> types.PastImport:
        return cast(
            "types.PastImport", await self._call("undo_import", "DELETE", f"{self._dataset}/imports/{segment(job)}")
        )

    async def preview_file(self, body: bytes | Path, **query: Unpack[types.PreviewFileQuery]) -> types.Preview:
        return cast(
            "types.Preview",
            await self._call("preview_file", "POST", f"{self._dataset}/imports/preview", body=body, query=query),
        )

    async def load_demo(self, **query: Unpack[types.LoadDemoQuery]) -> types.ImportJob:
        return cast("types.ImportJob", await self._call("load_demo", "POST", f"{self._dataset}/demo", query=query))

    async def get_job(self, job: Id) -> types.JobReply:
        return cast("types.JobReply", await self._call("get_job", "GET", f"{self._dataset}/jobs/{segment(job)}"))

    async def list_models(self) -> types.ModelPage:
        return cast("types.ModelPage", await self._call("list_models", "GET", f"{self._dataset}/models"))

    async def get_model(self, name: Id) -> types.ModelReply:
        return cast("types.ModelReply", await self._call("get_model", "GET", f"{self._dataset}/models/{segment(name)}"))

    async def put_model(self, name: Id, body: types.ModelBody, **query: Unpack[types.PutModelQuery]) -> types.JobReply:
        return cast(
            "types.JobReply",
            await self._call("put_model", "PUT", f"{self._dataset}/models/{segment(name)}", body=body, query=query),
        )

    async def delete_model(self, name: Id) -> None:
        await self._call("delete_model", "DELETE", f"{self._dataset}/models/{segment(name)}")

    async def roll_back_model(self, name: Id) -> types.ModelReply:
        return cast(
            "types.ModelReply",
            await self._call("roll_back_model", "POST", f"{self._dataset}/models/{segment(name)}/rollback"),
        )

    async def release_model(self, name: Id) -> types.ModelReply:
        return cast(
            "types.ModelReply",
            await self._call("release_model", "POST", f"{self._dataset}/models/{segment(name)}/release"),
        )

    async def list_features(self, name: Id, **query: Unpack[types.ListFeaturesQuery]) -> types.FeaturePage:
        return cast(
            "types.FeaturePage",
            await self._call("list_features", "GET", f"{self._dataset}/models/{segment(name)}/features", query=query),
        )

    async def train(self, **query: Unpack[types.TrainQuery]) -> types.JobReply:
        return cast("types.JobReply", await self._call("train", "POST", f"{self._dataset}/train", query=query))

    async def list_algorithms(self) -> types.AlgorithmPage:
        return cast("types.AlgorithmPage", await self._call("list_algorithms", "GET", "/v1/algorithms"))

    async def get_factors(self, name: Id, **query: Unpack[types.GetFactorsQuery]) -> types.FactorsReply:
        return cast(
            "types.FactorsReply",
            await self._call("get_factors", "GET", f"{self._dataset}/models/{segment(name)}/factors", query=query),
        )

    async def put_factors(
        self, name: Id, body: types.FactorsBody, **query: Unpack[types.PutFactorsQuery]
    ) -> types.JobReply:
        return cast(
            "types.JobReply",
            await self._call(
                "put_factors", "PUT", f"{self._dataset}/models/{segment(name)}/factors", body=body, query=query
            ),
        )

    async def factor_items(self, name: Id, k: Id, **query: Unpack[types.FactorItemsQuery]) -> types.RankedPage:
        return cast(
            "types.RankedPage",
            await self._call(
                "factor_items", "GET", f"{self._dataset}/models/{segment(name)}/factors/{segment(k)}/items", query=query
            ),
        )

    async def factor_map(self, name: Id, **query: Unpack[types.FactorMapQuery]) -> types.FactorMap:
        return cast(
            "types.FactorMap",
            await self._call("factor_map", "GET", f"{self._dataset}/models/{segment(name)}/factors/map", query=query),
        )

    async def evaluate(
        self, body: types.EvaluationRequest, **query: Unpack[types.EvaluateQuery]
    ) -> types.EvaluationJob:
        return cast(
            "types.EvaluationJob",
            await self._call("evaluate", "POST", f"{self._dataset}/evaluations", body=body, query=query),
        )

    async def list_evaluations(self, **query: Unpack[types.ListEvaluationsQuery]) -> types.EvaluationPage:
        return cast(
            "types.EvaluationPage",
            await self._call("list_evaluations", "GET", f"{self._dataset}/evaluations", query=query),
        )

    async def get_evaluation(self, evaluation: Id) -> types.Evaluation:
        return cast(
            "types.Evaluation",
            await self._call("get_evaluation", "GET", f"{self._dataset}/evaluations/{segment(evaluation)}"),
        )

    async def delete_evaluation(self, evaluation: Id) -> None:
        await self._call("delete_evaluation", "DELETE", f"{self._dataset}/evaluations/{segment(evaluation)}")

    async def export(self, kind: Id, **query: Unpack[types.ExportQuery]) -> bytes:
        return cast("bytes", await self._call("export", "GET", f"{self._dataset}/exports/{segment(kind)}", query=query))

    async def list_scenarios(self) -> types.Scenarios:
        return cast("types.Scenarios", await self._call("list_scenarios", "GET", f"{self._dataset}/scenarios"))

    async def get_scenario(self, name: Id) -> types.ScenarioReply:
        return cast(
            "types.ScenarioReply", await self._call("get_scenario", "GET", f"{self._dataset}/scenarios/{segment(name)}")
        )

    async def put_scenario(self, name: Id, body: types.ScenarioBody) -> types.ScenarioReply:
        return cast(
            "types.ScenarioReply",
            await self._call("put_scenario", "PUT", f"{self._dataset}/scenarios/{segment(name)}", body=body),
        )

    async def delete_scenario(self, name: Id) -> None:
        await self._call("delete_scenario", "DELETE", f"{self._dataset}/scenarios/{segment(name)}")

    async def get_report(self, **query: Unpack[types.GetReportQuery]) -> types.Report | bytes:
        return cast(
            "types.Report | bytes", await self._call("get_report", "GET", f"{self._dataset}/reports", query=query)
        )

    async def list_experiments(self) -> types.ExperimentSummaryPage:
        return cast(
            "types.ExperimentSummaryPage", await self._call("list_experiments", "GET", f"{self._dataset}/experiments")
        )

    async def get_experiment(self, name: Id) -> types.Experiment:
        return cast(
            "types.Experiment",
            await self._call("get_experiment", "GET", f"{self._dataset}/experiments/{segment(name)}"),
        )

    async def put_experiment(self, name: Id, body: types.ExperimentBody) -> types.Experiment:
        return cast(
            "types.Experiment",
            await self._call("put_experiment", "PUT", f"{self._dataset}/experiments/{segment(name)}", body=body),
        )

    async def delete_experiment(self, name: Id) -> None:
        await self._call("delete_experiment", "DELETE", f"{self._dataset}/experiments/{segment(name)}")

    async def finish_experiment(self, name: Id, body: types.FinishBody) -> types.Experiment:
        return cast(
            "types.Experiment",
            await self._call(
                "finish_experiment", "POST", f"{self._dataset}/experiments/{segment(name)}/finish", body=body
            ),
        )

    async def create_token(self, body: types.TokenRequest) -> types.TokenReply:
        return cast("types.TokenReply", await self._call("create_token", "POST", f"{self._dataset}/tokens", body=body))

    async def list_keys(self) -> types.KeyPage:
        return cast("types.KeyPage", await self._call("list_keys", "GET", "/v1/keys"))

    async def create_key(self, body: types.KeyRequest) -> types.KeyReply:
        return cast("types.KeyReply", await self._call("create_key", "POST", "/v1/keys", body=body))

    async def revoke_key(self, key_id: Id) -> None:
        await self._call("revoke_key", "DELETE", f"/v1/keys/{segment(key_id)}")

    async def get_metrics(self) -> bytes:
        return cast("bytes", await self._call("get_metrics", "GET", "/metrics"))

    async def is_live(self) -> types.Health:
        return cast("types.Health", await self._call("is_live", "GET", "/health/live"))

    async def is_ready(self) -> types.Health:
        return cast("types.Health", await self._call("is_ready", "GET", "/health/ready"))
