"""The papers behind the embedders and methods, for a report to cite."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reference:
    key: str
    # As BibTeX spells them: joined by "and", and an organisation in braces.
    author: str
    year: int
    title: str
    venue: str
    # The BibTeX type.
    kind: str = "article"
    doi: str = ""
    licence: str = ""

    @property
    def in_text(self) -> str:
        """As in "Hoerl and Kennard 1970"."""
        names = [name.strip("{}") if name[0] == "{" else name.partition(",")[0] for name in self.author.split(" and ")]
        who = f"{names[0]} et al." if len(names) > 2 or names[-1] == "others" else " and ".join(names)
        return f"{who} {self.year}"


_GEOAI = "ACM SIGSPATIAL International Workshop on AI for Geographic Knowledge Discovery"
_SERIES_B = "Journal of the Royal Statistical Society, Series B"

OBSR = Reference(
    "moska2025obsr",
    "Moska, Julia and Furman, Oleksii and Kozaczko, Kacper and Leszkiewicz, Szymon and Polczyk, Jakub and "
    "Gramacki, Piotr and Szymański, Piotr",
    2025,
    "OBSR: Open Benchmark for Spatial Representations",
    "33rd ACM SIGSPATIAL International Conference on Advances in Geographic Information Systems",
    "inproceedings",
    "10.1145/3748636.3762783",
)
CITYREP = Reference(
    "liu2026cityrep",
    "Liu, Junyuan and Wang, Xinglei and Zeng, Zichao and Feng, Jiazhuang and Qin, Quan and Ilyankou, Ilya and "
    "Dong, Guangsheng and Cheng, Tao",
    2026,
    "CITYREP: A Unified Benchmark for Urban Representations Across Cities, Tasks, and Modalities",
    "arXiv:2605.26036",
    "misc",
)
KRIGING = Reference(
    "vecchia1988",
    "Vecchia, Aldo V.",
    1988,
    "Estimation and Model Identification for Continuous Spatial Processes",
    _SERIES_B,
)
BOOTSTRAP = Reference("rubin1981", "Rubin, Donald B.", 1981, "The Bayesian Bootstrap", "The Annals of Statistics")
TWO_WAY = Reference(
    "cameron2011",
    "Cameron, A. Colin and Gelbach, Jonah B. and Miller, Douglas L.",
    2011,
    "Robust Inference With Multiway Clustering",
    "Journal of Business & Economic Statistics",
    doi="10.1198/jbes.2010.07136",
)
FALSE_DISCOVERY = Reference(
    "benjamini1995",
    "Benjamini, Yoav and Hochberg, Yosef",
    1995,
    "Controlling the False Discovery Rate: A Practical and Powerful Approach to Multiple Testing",
    _SERIES_B,
)
_CONTEXTUAL = Reference(
    "raczycki2021",
    "Raczycki, Kamil and Szymański, Piotr",
    2021,
    "Transfer Learning Approach to Bicycle-Sharing Systems' Station Location Planning Using OpenStreetMap Data",
    "4th ACM SIGSPATIAL International Workshop on Advances in Resilient and Intelligent Cities",
    "inproceedings",
    "10.1145/3486626.3493434",
)

OF_EMBEDDERS = {
    "count": OBSR,
    "contextual": _CONTEXTUAL,
    "contextual_sum": _CONTEXTUAL,
    "hex2vec": Reference(
        "wozniak2021",
        "Woźniak, Szymon and Szymański, Piotr",
        2021,
        "Hex2vec: Context-Aware Embedding H3 Hexagons with OpenStreetMap Tags",
        f"4th {_GEOAI}",
        "inproceedings",
        "10.1145/3486635.3491076",
    ),
    "geovex": Reference(
        "donghi2023",
        "Donghi, Daniele and Morvan, Anne",
        2023,
        "GeoVeX: Geospatial Vectors with Hexagonal Convolutional Autoencoders",
        f"6th {_GEOAI}",
        "inproceedings",
        "10.1145/3615886.3627750",
    ),
    "sphere": Reference(
        "mai2023",
        "Mai, Gengchen and Xuan, Yao and Zuo, Wenyun and He, Yutong and Song, Jiaming and Ermon, Stefano and "
        "Janowicz, Krzysztof and Lao, Ni",
        2023,
        "Sphere2Vec: A General-Purpose Location Representation Learning over a Spherical Surface for Large-Scale "
        "Geospatial Predictions",
        "ISPRS Journal of Photogrammetry and Remote Sensing",
    ),
    "tag_text": Reference(
        "reimers2019",
        "Reimers, Nils and Gurevych, Iryna",
        2019,
        "Sentence-BERT: Sentence Embeddings using Siamese BERT-Networks",
        "Conference on Empirical Methods in Natural Language Processing",
        "inproceedings",
    ),
}
OF_MODELS = {
    "ridge": Reference(
        "hoerl1970",
        "Hoerl, Arthur E. and Kennard, Robert W.",
        1970,
        "Ridge Regression: Biased Estimation for Nonorthogonal Problems",
        "Technometrics",
    ),
    "boosted": Reference(
        "ke2017",
        "Ke, Guolin and Meng, Qi and Finley, Thomas and Wang, Taifeng and Chen, Wei and Ma, Weidong and Ye, Qiwei "
        "and Liu, Tie-Yan",
        2017,
        "LightGBM: A Highly Efficient Gradient Boosting Decision Tree",
        "Advances in Neural Information Processing Systems",
        "inproceedings",
    ),
    "mlp": OBSR,
    "lstm": OBSR,
    "cityrep": CITYREP,
}
