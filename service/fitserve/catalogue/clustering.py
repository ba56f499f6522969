"""Clustering."""

from fitserve.catalogue.entry import Entry
from fitserve.catalogue.params import FLAG, NULL, POSITIVE, Choice, Param, Real, Whole
from fitserve.catalogue.unlabelled import CLUSTERING, DISTANCE

CLUSTERS = Whole(1, 10_000)
RESTARTS = Whole(1, 1000)

ENTRIES = [
    Entry(
        "auto",
        "k-means, with the number of clusters that has the best silhouette.",
        {CLUSTERING: None},
        {"max_clusters": Param(Whole(2, 200), 20)},
        weights=True,
        sparse=True,
    ),
    Entry(
        "kmeans",
        "Round clusters about their means. Over 100,000 rows it learns from mini-batches, unless `batch_size` is set.",
        {CLUSTERING: "sklearn.cluster.KMeans"},
        {
            "n_clusters": Param(CLUSTERS, 8),
            "init": Param(Choice("k-means++", "random"), "k-means++"),
            "n_init": Param(Choice("auto") | RESTARTS, "auto"),
            "max_iter": Param(Whole(), 300),
            "tol": Param(Real(), 1e-4),
            "algorithm": Param(Choice("lloyd", "elkan"), "lloyd"),
            "batch_size": Param(Choice("auto", "all") | Whole(), "auto"),
        },
        weights=True,
        sparse=True,
    ),
    Entry(
        "gaussian_mixture",
        "Elliptical clusters, with each row's probability of belonging to each.",
        {CLUSTERING: "sklearn.mixture.GaussianMixture"},
        {
            "n_components": Param(CLUSTERS, 1),
            "covariance_type": Param(Choice("full", "tied", "diag", "spherical"), "full"),
            "tol": Param(Real(), 1e-3),
            "reg_covar": Param(Real(), 1e-6),
            "max_iter": Param(Whole(), 100),
            "n_init": Param(RESTARTS, 1),
            "init_params": Param(Choice("kmeans", "k-means++", "random", "random_from_data"), "kmeans"),
        },
    ),
    Entry(
        "hdbscan",
        "Dense regions of any shape. It finds their number itself, and gives -1 for noise.",
        {CLUSTERING: "sklearn.cluster.HDBSCAN"},
        {
            "min_cluster_size": Param(Whole(2), 5),
            "min_samples": Param(Whole() | NULL, None),
            "cluster_selection_epsilon": Param(Real(), 0.0),
            "max_cluster_size": Param(Whole() | NULL, None),
            "metric": DISTANCE,
            "alpha": Param(POSITIVE, 1.0),
            "cluster_selection_method": Param(Choice("eom", "leaf"), "eom"),
            "allow_single_cluster": Param(FLAG, False),
        },
        quadratic=lambda params: (10_000 if params["metric"] == "cosine" else 50_000, "'kmeans'"),
    ),
    Entry(
        "spectral",
        "Cuts the graph of similar rows, so it follows rings and chains.",
        {CLUSTERING: "sklearn.cluster.SpectralClustering"},
        {
            "n_clusters": Param(CLUSTERS, 8),
            "affinity": Param(Choice("rbf", "nearest_neighbors"), "rbf"),
            "gamma": Param(POSITIVE, 1.0),
            "n_neighbors": Param(Whole(), 10),
            "n_components": Param(Whole() | NULL, None),
            "n_init": Param(RESTARTS, 10),
            "eigen_solver": Param(Choice("arpack", "lobpcg", None), None),
            "assign_labels": Param(Choice("kmeans", "discretize", "cluster_qr"), "kmeans"),
        },
        quadratic=lambda params: (10_000 if params["affinity"] == "rbf" else 20_000, "'kmeans'"),
    ),
]
