# Made by clients/python/generate.py. Do not edit.

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack, cast

from likewise_client import types
from likewise_client._encoding import Id, segment
from likewise_client._sync.transport import Transport


class Api:
    """Each route as a method that is named by its `operationId`. Keyword arguments are its query."""

    def __init__(self, transport: Transport, dataset: str) -> None:
        self._call = transport.call
        self._dataset = f"/v1/datasets/{segment(dataset)}"

    def recommend_for_user(self, user: Id, **query: Unpack[types.RecommendForUserQuery]) -> types.Recommendations:
        return cast(
            "types.Recommendations",
            self._call(
                "recommend_for_user", "GET", f"{self._dataset}/users/{segment(user)}/recommendations", query=query
            ),
        )

    def recommend_by_query(self, **query: Unpack[types.RecommendByQueryQuery]) -> types.Recommendations:
        return cast(
            "types.Recommendations",
            self._call("recommend_by_query", "GET", f"{self._dataset}/recommendations", query=query),
        )

    def recommend(self, body: types.ListRequest) -> types.Recommendations:
        return cast(
            "types.Recommendations", self._call("recommend", "POST", f"{self._dataset}/recommendations", body=body)
        )

    def recommend_page(self, body: types.PageRequest) -> types.Page:
        return cast("types.Page", self._call("recommend_page", "POST", f"{self._dataset}/pages", body=body))

    def recommend_in_bulk(self, body: types.BulkRequest) -> types.UserListPage:
        return cast(
            "types.UserListPage",
            self._call("recommend_in_bulk", "POST", f"{self._dataset}/recommendations/bulk", body=body),
        )

    def item_audience(self, item: Id, **query: Unpack[types.ItemAudienceQuery]) -> types.AudienceReply:
        return cast(
            "types.AudienceReply",
            self._call("item_audience", "GET", f"{self._dataset}/items/{segment(item)}/audience", query=query),
        )

    def predict_for_user(self, user: Id, **query: Unpack[types.PredictForUserQuery]) -> types.Predictions:
        return cast(
            "types.Predictions",
            self._call("predict_for_user", "GET", f"{self._dataset}/users/{segment(user)}/predictions", query=query),
        )

    def predict(self, body: types.PredictionRequest) -> types.Predictions:
        return cast("types.Predictions", self._call("predict", "POST", f"{self._dataset}/predictions", body=body))

    def item_neighbors(self, item: Id, **query: Unpack[types.ItemNeighborsQuery]) -> types.ItemNeighbors:
        return cast(
            "types.ItemNeighbors",
            self._call("item_neighbors", "GET", f"{self._dataset}/items/{segment(item)}/neighbors", query=query),
        )

    def user_neighbors(self, user: Id, **query: Unpack[types.UserNeighborsQuery]) -> types.Neighbors:
        return cast(
            "types.Neighbors",
            self._call("user_neighbors", "GET", f"{self._dataset}/users/{segment(user)}/neighbors", query=query),
        )

    def item_similarity(self, a: Id, b: Id, **query: Unpack[types.ItemSimilarityQuery]) -> types.SimilarityReply:
        return cast(
            "types.SimilarityReply",
            self._call(
                "item_similarity", "GET", f"{self._dataset}/items/{segment(a)}/similarity/{segment(b)}", query=query
            ),
        )

    def user_similarity(self, a: Id, b: Id, **query: Unpack[types.UserSimilarityQuery]) -> types.SimilarityReply:
        return cast(
            "types.SimilarityReply",
            self._call(
                "user_similarity", "GET", f"{self._dataset}/users/{segment(a)}/similarity/{segment(b)}", query=query
            ),
        )

    def user_profile(self, user: Id, **query: Unpack[types.UserProfileQuery]) -> types.ProfileReply:
        return cast(
            "types.ProfileReply",
            self._call("user_profile", "GET", f"{self._dataset}/users/{segment(user)}/profile", query=query),
        )

    def item_profile(self, item: Id, **query: Unpack[types.ItemProfileQuery]) -> types.ProfileReply:
        return cast(
            "types.ProfileReply",
            self._call("item_profile", "GET", f"{self._dataset}/items/{segment(item)}/profile", query=query),
        )

    def similarity_matrix(
        self, body: types.MatrixRequest, **query: Unpack[types.SimilarityMatrixQuery]
    ) -> types.SimilarityMatrix | bytes:
        return cast(
            "types.SimilarityMatrix | bytes",
            self._call("similarity_matrix", "POST", f"{self._dataset}/similarities", body=body, query=query),
        )

    def proximity(self, body: types.ProximityRequest) -> types.ProximityReply:
        return cast("types.ProximityReply", self._call("proximity", "POST", f"{self._dataset}/proximity", body=body))

    def put_rating(self, user: Id, item: Id, body: types.RatingBody) -> types.RatingReply:
        return cast(
            "types.RatingReply",
            self._call(
                "put_rating", "PUT", f"{self._dataset}/users/{segment(user)}/ratings/{segment(item)}", body=body
            ),
        )

    def delete_rating(self, user: Id, item: Id) -> None:
        self._call("delete_rating", "DELETE", f"{self._dataset}/users/{segment(user)}/ratings/{segment(item)}")

    def add_events(self, body: Sequence[types.Event]) -> types.Stored:
        return cast("types.Stored", self._call("add_events", "POST", f"{self._dataset}/events", body=body))

    def delete_events(self, **query: Unpack[types.DeleteEventsQuery]) -> types.Deleted:
        return cast("types.Deleted", self._call("delete_events", "DELETE", f"{self._dataset}/events", query=query))

    def user_history(self, user: Id, **query: Unpack[types.UserHistoryQuery]) -> types.HistoryPage:
        return cast(
            "types.HistoryPage",
            self._call("user_history", "GET", f"{self._dataset}/users/{segment(user)}/history", query=query),
        )

    def list_items(self, **query: Unpack[types.ListItemsQuery]) -> types.ItemOrUserPage:
        return cast("types.ItemOrUserPage", self._call("list_items", "GET", f"{self._dataset}/items", query=query))

    def get_item(self, item: Id) -> types.ItemReply:
        return cast("types.ItemReply", self._call("get_item", "GET", f"{self._dataset}/items/{segment(item)}"))

    def put_item(self, item: Id, body: types.ItemBody) -> types.ItemReply:
        return cast(
            "types.ItemReply", self._call("put_item", "PUT", f"{self._dataset}/items/{segment(item)}", body=body)
        )

    def patch_item(self, item: Id, body: types.ItemBody) -> types.ItemReply:
        return cast(
            "types.ItemReply", self._call("patch_item", "PATCH", f"{self._dataset}/items/{segment(item)}", body=body)
        )

    def delete_item(self, item: Id, **query: Unpack[types.DeleteItemQuery]) -> None:
        self._call("delete_item", "DELETE", f"{self._dataset}/items/{segment(item)}", query=query)

    def list_users(self, **query: Unpack[types.ListUsersQuery]) -> types.ItemOrUserPage:
        return cast("types.ItemOrUserPage", self._call("list_users", "GET", f"{self._dataset}/users", query=query))

    def get_user(self, user: Id) -> types.UserReply:
        return cast("types.UserReply", self._call("get_user", "GET", f"{self._dataset}/users/{segment(user)}"))

    def put_user(self, user: Id, body: types.UserBody) -> types.UserReply:
        return cast(
            "types.UserReply", self._call("put_user", "PUT", f"{self._dataset}/users/{segment(user)}", body=body)
        )

    def patch_user(self, user: Id, body: types.UserBody) -> types.UserReply:
        return cast(
            "types.UserReply", self._call("patch_user", "PATCH", f"{self._dataset}/users/{segment(user)}", body=body)
        )

    def erase_user(self, user: Id) -> None:
        self._call("erase_user", "DELETE", f"{self._dataset}/users/{segment(user)}")

    def export_user(self, user: Id) -> types.UserExport:
        return cast(
            "types.UserExport", self._call("export_user", "GET", f"{self._dataset}/users/{segment(user)}/export")
        )

    def merge_guest(self, user: Id, body: types.MergeBody) -> types.Merged:
        return cast(
            "types.Merged", self._call("merge_guest", "POST", f"{self._dataset}/users/{segment(user)}/merge", body=body)
        )

    def user_segments(self, user: Id, **query: Unpack[types.UserSegmentsQuery]) -> types.SegmentsReply:
        return cast(
            "types.SegmentsReply",
            self._call("user_segments", "GET", f"{self._dataset}/users/{segment(user)}/segments", query=query),
        )

    def list_datasets(self) -> types.Datasets:
        return cast("types.Datasets", self._call("list_datasets", "GET", "/v1/datasets"))

    def get_dataset(self) -> types.DatasetReply:
        return cast("types.DatasetReply", self._call("get_dataset", "GET", f"{self._dataset}"))

    def put_dataset(self, body: types.SettingsBody) -> types.DatasetReply:
        return cast("types.DatasetReply", self._call("put_dataset", "PUT", f"{self._dataset}", body=body))

    def delete_dataset(self) -> None:
        self._call("delete_dataset", "DELETE", f"{self._dataset}")

    def get_statistics(self) -> types.Statistics:
        return cast("types.Statistics", self._call("get_statistics", "GET", f"{self._dataset}/statistics"))

    def get_config(self) -> types.ConfigReply:
        return cast("types.ConfigReply", self._call("get_config", "GET", f"{self._dataset}/config"))

    def put_config(self, body: types.Config, **query: Unpack[types.PutConfigQuery]) -> types.Applied:
        return cast("types.Applied", self._call("put_config", "PUT", f"{self._dataset}/config", body=body, query=query))

    def import_file(self, body: bytes | Path, **query: Unpack[types.ImportFileQuery]) -> types.ImportJob:
        return cast(
            "types.ImportJob", self._call("import_file", "POST", f"{self._dataset}/imports", body=body, query=query)
        )

    def list_imports(self) -> types.PastImportPage:
        return cast("types.PastImportPage", self._call("list_imports", "GET", f"{self._dataset}/imports"))

    def undo_import(self, job: Id) -> types.PastImport:
        return cast("types.PastImport", self._call("undo_import", "DELETE", f"{self._dataset}/imports/{segment(job)}"))

    def preview_file(self, body: bytes | Path, **query: Unpack[types.PreviewFileQuery]) -> types.Preview:
        return cast(
            "types.Preview",
            self._call("preview_file", "POST", f"{self._dataset}/imports/preview", body=body, query=query),
        )

    def load_demo(self, **query: Unpack[types.LoadDemoQuery]) -> types.ImportJob:
        return cast("types.ImportJob", self._call("load_demo", "POST", f"{self._dataset}/demo", query=query))

    def get_job(self, job: Id) -> types.JobReply:
        return cast("types.JobReply", self._call("get_job", "GET", f"{self._dataset}/jobs/{segment(job)}"))

    def list_models(self) -> types.ModelPage:
        return cast("types.ModelPage", self._call("list_models", "GET", f"{self._dataset}/models"))

    def get_model(self, name: Id) -> types.ModelReply:
        return cast("types.ModelReply", self._call("get_model", "GET", f"{self._dataset}/models/{segment(name)}"))

    def put_model(self, name: Id, body: types.ModelBody, **query: Unpack[types.PutModelQuery]) -> types.JobReply:
        return cast(
            "types.JobReply",
            self._call("put_model", "PUT", f"{self._dataset}/models/{segment(name)}", body=body, query=query),
        )

    def delete_model(self, name: Id) -> None:
        self._call("delete_model", "DELETE", f"{self._dataset}/models/{segment(name)}")

    def roll_back_model(self, name: Id) -> types.ModelReply:
        return cast(
            "types.ModelReply",
            self._call("roll_back_model", "POST", f"{self._dataset}/models/{segment(name)}/rollback"),
        )

    def release_model(self, name: Id) -> types.ModelReply:
        return cast(
            "types.ModelReply", self._call("release_model", "POST", f"{self._dataset}/models/{segment(name)}/release")
        )

    def list_features(self, name: Id, **query: Unpack[types.ListFeaturesQuery]) -> types.FeaturePage:
        return cast(
            "types.FeaturePage",
            self._call("list_features", "GET", f"{self._dataset}/models/{segment(name)}/features", query=query),
        )

    def train(self, **query: Unpack[types.TrainQuery]) -> types.JobReply:
        return cast("types.JobReply", self._call("train", "POST", f"{self._dataset}/train", query=query))

    def list_algorithms(self) -> types.AlgorithmPage:
        return cast("types.AlgorithmPage", self._call("list_algorithms", "GET", "/v1/algorithms"))

    def get_factors(self, name: Id, **query: Unpack[types.GetFactorsQuery]) -> types.FactorsReply:
        return cast(
            "types.FactorsReply",
            self._call("get_factors", "GET", f"{self._dataset}/models/{segment(name)}/factors", query=query),
        )

    def put_factors(self, name: Id, body: types.FactorsBody, **query: Unpack[types.PutFactorsQuery]) -> types.JobReply:
        return cast(
            "types.JobReply",
            self._call("put_factors", "PUT", f"{self._dataset}/models/{segment(name)}/factors", body=body, query=query),
        )

    def factor_items(self, name: Id, k: Id, **query: Unpack[types.FactorItemsQuery]) -> types.RankedPage:
        return cast(
            "types.RankedPage",
            self._call(
                "factor_items", "GET", f"{self._dataset}/models/{segment(name)}/factors/{segment(k)}/items", query=query
            ),
        )

    def factor_map(self, name: Id, **query: Unpack[types.FactorMapQuery]) -> types.FactorMap:
        return cast(
            "types.FactorMap",
            self._call("factor_map", "GET", f"{self._dataset}/models/{segment(name)}/factors/map", query=query),
        )

    def evaluate(self, body: types.EvaluationRequest, **query: Unpack[types.EvaluateQuery]) -> types.EvaluationJob:
        return cast(
            "types.EvaluationJob",
            self._call("evaluate", "POST", f"{self._dataset}/evaluations", body=body, query=query),
        )

    def list_evaluations(self, **query: Unpack[types.ListEvaluationsQuery]) -> types.EvaluationPage:
        return cast(
            "types.EvaluationPage", self._call("list_evaluations", "GET", f"{self._dataset}/evaluations", query=query)
        )

    def get_evaluation(self, evaluation: Id) -> types.Evaluation:
        return cast(
            "types.Evaluation",
            self._call("get_evaluation", "GET", f"{self._dataset}/evaluations/{segment(evaluation)}"),
        )

    def delete_evaluation(self, evaluation: Id) -> None:
        self._call("delete_evaluation", "DELETE", f"{self._dataset}/evaluations/{segment(evaluation)}")

    def export(self, kind: Id, **query: Unpack[types.ExportQuery]) -> bytes:
        return cast("bytes", self._call("export", "GET", f"{self._dataset}/exports/{segment(kind)}", query=query))

    def list_scenarios(self) -> types.Scenarios:
        return cast("types.Scenarios", self._call("list_scenarios", "GET", f"{self._dataset}/scenarios"))

    def get_scenario(self, name: Id) -> types.ScenarioReply:
        return cast(
            "types.ScenarioReply", self._call("get_scenario", "GET", f"{self._dataset}/scenarios/{segment(name)}")
        )

    def put_scenario(self, name: Id, body: types.ScenarioBody) -> types.ScenarioReply:
        return cast(
            "types.ScenarioReply",
            self._call("put_scenario", "PUT", f"{self._dataset}/scenarios/{segment(name)}", body=body),
        )

    def delete_scenario(self, name: Id) -> None:
        self._call("delete_scenario", "DELETE", f"{self._dataset}/scenarios/{segment(name)}")

    def get_report(self, **query: Unpack[types.GetReportQuery]) -> types.Report | bytes:
        return cast("types.Report | bytes", self._call("get_report", "GET", f"{self._dataset}/reports", query=query))

    def list_experiments(self) -> types.ExperimentSummaryPage:
        return cast(
            "types.ExperimentSummaryPage", self._call("list_experiments", "GET", f"{self._dataset}/experiments")
        )

    def get_experiment(self, name: Id) -> types.Experiment:
        return cast(
            "types.Experiment", self._call("get_experiment", "GET", f"{self._dataset}/experiments/{segment(name)}")
        )

    def put_experiment(self, name: Id, body: types.ExperimentBody) -> types.Experiment:
        return cast(
            "types.Experiment",
            self._call("put_experiment", "PUT", f"{self._dataset}/experiments/{segment(name)}", body=body),
        )

    def delete_experiment(self, name: Id) -> None:
        self._call("delete_experiment", "DELETE", f"{self._dataset}/experiments/{segment(name)}")

    def finish_experiment(self, name: Id, body: types.FinishBody) -> types.Experiment:
        return cast(
            "types.Experiment",
            self._call("finish_experiment", "POST", f"{self._dataset}/experiments/{segment(name)}/finish", body=body),
        )

    def create_token(self, body: types.TokenRequest) -> types.TokenReply:
        return cast("types.TokenReply", self._call("create_token", "POST", f"{self._dataset}/tokens", body=body))

    def list_keys(self) -> types.KeyPage:
        return cast("types.KeyPage", self._call("list_keys", "GET", "/v1/keys"))

    def create_key(self, body: types.KeyRequest) -> types.KeyReply:
        return cast("types.KeyReply", self._call("create_key", "POST", "/v1/keys", body=body))

    def revoke_key(self, key_id: Id) -> None:
        self._call("revoke_key", "DELETE", f"/v1/keys/{segment(key_id)}")

    def get_metrics(self) -> bytes:
        return cast("bytes", self._call("get_metrics", "GET", "/metrics"))

    def is_live(self) -> types.Health:
        return cast("types.Health", self._call("is_live", "GET", "/health/live"))

    def is_ready(self) -> types.Health:
        return cast("types.Health", self._call("is_ready", "GET", "/health/ready"))
