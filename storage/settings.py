"""Settings: `newsvane.toml` in the home folder, overridden by `NEWSVANE_<SECTION>__<KEY>`."""

import json
import os
import tomllib
from collections import Counter
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from storage.errors import UsageError
from storage.home import Home
from storage.presets import TextTask
from storage.tickers import normalise_ticker

Symbol = Annotated[str, AfterValidator(normalise_ticker), Field(min_length=1)]
MAX_WATCHLIST = 600


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class Listing(Section):
    """A watchlist entry. A bare string is short for an entry with only `ticker`."""

    ticker: Symbol
    news_symbol: Symbol
    price_symbol: Symbol
    exchange: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _default_symbols(cls, entry: Any) -> Any:
        entry = {"ticker": entry} if isinstance(entry, str) else entry
        if not isinstance(entry, dict) or not isinstance(ticker := entry.get("ticker"), str):
            raise ValueError('an entry is a ticker such as "AAPL", or a table that has a `ticker`')
        # The news endpoint refuses dots and takes hyphens.
        return {"news_symbol": ticker.replace(".", "-"), "price_symbol": ticker} | entry


class Market(Section):
    exchange: str = "XNYS"
    """The trading calendar of this home: any code of exchange_calendars. Fixed once data is stored."""
    tickers: Annotated[tuple[Listing, ...], NoDecode] = Field(default=(), max_length=MAX_WATCHLIST)
    """The watchlist: "AAPL", or {ticker = "MBG", news_symbol = "MBGAF", exchange = "XETR"}. Empty: fetch nothing."""

    @field_validator("tickers", mode="before")
    @classmethod
    def _read_from_environment(cls, tickers: Any) -> Any:
        if not isinstance(tickers, str):
            return tickers
        return json.loads(tickers) if tickers.startswith("[") else [name for name in tickers.split(",") if name.strip()]

    @field_validator("tickers")
    @classmethod
    def _refuse_repeats(cls, listings: tuple[Listing, ...]) -> tuple[Listing, ...]:
        for names in ([entry.ticker for entry in listings], [entry.news_symbol for entry in listings]):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"{repeated[0]} is listed twice")
        return listings


class AlphaVantage(Section):
    base_url: str = Field(default="https://www.alphavantage.co", pattern="^https?://")
    """The service, or a stand-in. The key is read from ALPHAVANTAGE_API_KEY."""
    calls_per_minute: int = Field(default=75, gt=0)
    """The rate of your plan. Paid plans allow 75 to 1,200."""
    calls_per_day: int = Field(default=0, ge=0)
    """The daily limit of your plan: 25 for a free key, 0 for none."""
    prices: Literal["adjusted", "unadjusted", "recent", "none"] = "adjusted"
    """"adjusted" and "unadjusted" need a paid key. "recent" takes the last 100 bars, which a free key can get."""
    news: bool = True
    """Whether to fetch news, which needs a paid key."""
    news_since: date = date(2022, 3, 1)
    """How far back news is fetched. The service has next to nothing before March 2022."""
    overlap_hours: int = Field(default=72, ge=0)
    """How far each top-up reaches back for articles that the service added late."""
    timeout_seconds: float = Field(default=60, gt=0)
    """How long to wait for one reply."""


class Scrape(Section):
    delay_seconds: float = Field(default=2, ge=0)
    """The pause between two requests to one site. A longer Crawl-delay in its robots.txt wins."""
    sites_at_once: int = Field(default=8, gt=0)
    """How many sites are fetched from at the same time."""
    timeout_seconds: float = Field(default=20, gt=0)
    """The most time spent on one page, redirects included."""
    max_page_megabytes: float = Field(default=5, gt=0)
    """Larger pages are skipped."""
    max_minutes: float = Field(default=120, gt=0)
    """A run stops after this long. The next one carries on."""
    allow_loopback: bool = False
    """Also fetch from this machine, for tests. Other private addresses are always refused."""


class Validation(Section):
    max_quarantined_share: float = Field(default=0.1, ge=0, le=1)
    """The run stops when more of the recent news or bars than this were quarantined."""
    min_volume_ratio: float = Field(default=0.25, ge=0, le=1)
    """The run stops when three days bring less than this share of the usual news."""
    max_score_shift: float = Field(default=0.25, gt=0)
    """The run stops when the vendor's mean relevance or sentiment moves by more than this."""


class Features(Section):
    encoder: str = "google-bert/bert-base-uncased"
    """Turns texts into vectors: a hub id or a folder, such as "sentence-transformers/all-MiniLM-L6-v2"."""
    sentiment: str = "ProsusAI/finbert"
    """Scores texts: a hub id, a folder, "champion" for the model of `train-text`, or "vendor" for Alpha Vantage's."""
    sentiment_labels: dict[str, Literal["bearish", "neutral", "bullish"]] = Field(default_factory=dict)
    """For a model whose labels have no telling names: {LABEL_0 = "bearish", LABEL_1 = "bullish"}."""
    lookback_days: int = Field(default=5, ge=1, le=60)
    """Trading days of text that one prediction reads."""
    texts_per_day: int = Field(default=30, ge=1)
    """A day keeps this many of a ticker's latest texts."""


class Training(Section):
    seed: int = Field(default=0, ge=0)
    """The same snapshot, settings and seed give the same model on a CPU."""
    validation_share: float = Field(default=0.15, gt=0, lt=1)
    """The share of days, before the test days, on which training is stopped and alpha is chosen."""
    test_share: float = Field(default=0.15, gt=0, lt=1)
    """The share of days, the latest, that is held out to measure the model."""
    validation_from: date | None = Field(default=None, examples=[date(2015, 8, 1)])
    """Unset by default. The first validation day, instead of a share."""
    test_from: date | None = Field(default=None, examples=[date(2015, 10, 1)])
    """Unset by default. The first test day, instead of a share."""
    gap_days: int | None = Field(default=None, ge=0, examples=[5])
    """Trading days left out before each of those two parts. Unset by default, which gives the lookback."""
    window_days: int = Field(default=0, ge=0)
    """A training reads only this many of the latest trading days: a sliding window. 0: all, an expanding one."""
    curriculum: Literal["none", "model", "price", "text", "price_text", "all", "random", "hardest_first"] = "all"
    """What orders the samples: "none", "model", "price", "text", "price_text" or "all"; "random" or "hardest_first"."""
    network: Literal["whole", "no_attention", "plain"] = "whole"
    """THA-Net "whole", with "no_attention", or "plain": with neither attention nor the time-aware LSTM."""
    heads: Literal["joint", "separate"] = "joint"
    """One network for both direction and volatility, or "separate" ones as in the paper."""
    context: bool = True
    """Also read prices, the market's state, news volume and sentiment. The paper's network reads only the texts."""
    ensemble: int = Field(default=1, gt=0)
    """How many networks, from different seeds, are averaged."""
    hidden: tuple[PositiveInt, ...] = Field(default=(128,), min_length=1)
    """Widths of THA-Net's recurrent states. Each is trained, and validation data picks one."""
    learning_rate: float = Field(default=1e-3, gt=0)
    """Adam's step size."""
    weight_decay: float = Field(default=1e-5, ge=0)
    """Adam's weight decay."""
    batch_size: int = Field(default=256, gt=0)
    """Samples in one step."""
    groups: int = Field(default=10, ge=2)
    """The paper's B: the number of cross-review shards, and of difficulty groups."""
    equal_counts: bool = False
    """Groups of equal size, instead of the paper's equal ranges of difficulty."""
    review_epochs: int = Field(default=3, gt=0)
    """Passes that each cross-review copy makes over its shard."""
    epochs_per_group: int = Field(default=10, gt=0)
    """Passes over each difficulty group."""
    max_epochs: int = Field(default=20, gt=0)
    """The most passes over all the data, after the groups."""
    patience: int = Field(default=3, gt=0)
    """Training stops after this many of those without a better validation loss."""
    alphas: tuple[Annotated[float, Field(ge=0, le=1)], ...] = Field(default=(0.25, 0.5, 0.75), min_length=1)
    """Weights of model complexity against stock complexity. Each is trained, and validation data picks one."""

    @field_validator("hidden", "alphas", mode="before")
    @classmethod
    def _one_is_a_list(cls, values: Any) -> Any:
        return [values] if isinstance(values, int | float | str) else values

    @model_validator(mode="after")
    def _leave_days_to_train_on(self) -> Self:
        if self.validation_share + self.test_share >= 1:
            raise ValueError("validation_share and test_share must add up to less than 1")
        return self


class Retraining(Section):
    daily: bool = True
    """Whether `daily` warm-starts a challenger after its predictions."""
    train_days: int = Field(default=120, ge=5)
    """The recent trading days that it learns from."""
    validation_days: int = Field(default=20, ge=5)
    """The days after those, on which it is stopped and calibrated."""
    contest_days: int = Field(default=20, ge=5)
    """The latest days, on which any challenger must do at least as well as the champion."""
    epochs: int = Field(default=3, gt=0)
    """The most passes of a warm start."""
    learning_rate: float = Field(default=3e-4, gt=0)
    """Its step size."""


class TextTraining(Section):
    encoder: str = "google-bert/bert-base-uncased"
    """What `train-text` starts from: a hub id or a folder, such as "sentence-transformers/all-MiniLM-L6-v2"."""
    tasks: tuple[TextTask, ...] = ()
    """What the one shared encoder learns, of "topics", "sentiment" and "companies". Empty: all that have labels."""
    labels: tuple[str, ...] = ()
    """What it learns from: "vendor", and the names of imported sets. Empty: all of them."""
    max_texts: int = Field(default=200_000, gt=0)
    """Only this many of the vendor's articles are used, the latest."""
    validation_share: float = Field(default=0.08, gt=0, lt=0.5)
    """The share of them, before the test articles, on which training is stopped and the model is calibrated."""
    test_share: float = Field(default=0.1, gt=0, lt=0.5)
    """The share of them, the latest, that is held out to measure the model."""
    validation_from: date | None = Field(default=None, examples=[date(2023, 12, 15)])
    """Unset by default. The first day of validation articles, instead of a share."""
    test_from: date | None = Field(default=None, examples=[date(2024, 1, 5)])
    """Unset by default. The first day of test articles, instead of a share."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The same texts, settings and seed give the same model on a CPU, unless the time budget runs out."""
    epochs: int = Field(default=3, gt=0)
    """The most passes over the training texts."""
    patience: int = Field(default=2, gt=0)
    """Training stops after this many passes without a better validation loss."""
    max_minutes: float = Field(default=120, gt=0)
    """The time budget for fine-tuning. The learning rate falls to zero by then, so the model is a finished one."""
    batch_size: int = Field(default=32, gt=0)
    """Texts in one step."""
    learning_rate: float | None = Field(default=None, gt=0, examples=[5e-5])
    """The encoder's. Unset by default, which gives 5e-5 for BERT-base and more for a narrower encoder."""
    head_learning_rate: float = Field(default=1e-3, gt=0)
    """That of the new layers on top."""
    frozen_layers: int = Field(default=0, ge=0)
    """This many of the encoder's lowest layers, and with them its embeddings, are not trained. That is faster."""
    dropout: float = Field(default=0, ge=0, lt=1)
    """In the encoder. It slows a CPU, and matters little in a few passes."""
    window_tokens: int = Field(default=256, ge=8)
    """A longer text is read in several windows, which are pooled."""
    pooling: Literal["mean", "cls"] = "mean"
    """The mean of all tokens, or the paper's first token and pooler."""
    blend: bool = True
    """Learn from the vendor's scores, not only their classes; add a linear model; calibrate; choose thresholds."""
    folds: int = Field(default=10, ge=2)
    """For the presets that cross-validate."""
    fold_texts: int = Field(default=2556, gt=0)
    """How many texts they draw."""


class Trading(Section):
    confidence: float = Field(default=0.7, ge=0.5, lt=1)
    """The paper's rule trades only when the predicted direction is more likely than this."""
    strategy: Literal["gated", "rank", "scaled"] = "gated"
    """What sets the day's weights: the paper's "gated" rule, long-short by "rank", or sizes "scaled" by volatility."""
    long_only: bool = False
    """What would be sold short stays in cash."""
    commission_bps: float = Field(default=1, ge=0)
    """In basis points, paid on the way in and again on the way out."""
    spread_bps: float = Field(default=8, ge=0)
    """The whole bid-ask spread. Half of it is paid each way."""
    borrow_bps: float = Field(default=50, ge=0)
    """The yearly fee for a short position. Each pays one trading day's share."""


class Compute(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """"auto" takes a GPU where there is one, and says what it chose."""
    ray_address: str = ""
    """A Ray cluster for encoding and training, such as "10.0.0.5:6379". Needs the `ray` extra. Empty: this machine."""
    ray_cpus: int = Field(default=1, gt=0)
    """The cores that one job asks the cluster for."""
    ray_gpus: float = Field(default=1, gt=0, le=1)
    """The share of a GPU that it asks for, if the cluster has any."""
    wait_seconds: float = Field(default=600, ge=0)
    """How long to wait for the warehouse while another program has it open."""
    queue_seconds: float = Field(default=7200, ge=0)
    """How long a run waits for an earlier run of the same flow."""


class Schedule(Section):
    daily: bool = True
    """Whether `up` runs `daily` at the cutoff of each trading day."""
    scrape: str = "0 1 * * *"
    """When it runs `scrape`, as a cron expression in the exchange's time zone. Empty: never."""
    train_text: str = "0 3 * * 6"
    """The same for `train-text`."""
    train_thanet: str = "0 9 * * 6"
    """The same for `train-thanet`, the full curriculum."""


class Service(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    """The address that `up` listens on. Any but loopback needs NEWSVANE_PASSWORD."""
    prefect_port: int = Field(default=4200, ge=0, le=65535)
    """0 takes a free one."""
    mlflow_port: int = Field(default=5000, ge=0, le=65535)
    """0 takes a free one."""
    as_of: date | None = Field(default=None, examples=[date(2024, 1, 18)])
    """Unset by default. For a home whose data has ended: the day that runs from the UI and the schedules are for."""
    webhook: str = Field(default="", pattern="^(https?://.+)?$")
    """A run that fails, is incomplete or is killed posts JSON to this URL. Slack shows its `text`."""
    keep_days: float = Field(default=30, ge=1)
    """`daily` deletes snapshots and checkpoints that are older than this, unless a registered model needs them."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NEWSVANE_", env_nested_delimiter="__", extra="forbid", frozen=True)

    market: Market = Market()
    alphavantage: AlphaVantage = AlphaVantage()
    scrape: Scrape = Scrape()
    validation: Validation = Validation()
    features: Features = Features()
    training: Training = Training()
    retraining: Retraining = Retraining()
    text: TextTraining = TextTraining()
    trading: Trading = Trading()
    compute: Compute = Compute()
    schedule: Schedule = Schedule()
    service: Service = Service()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings(home: Home) -> Settings:
    _refuse_unknown_variables()
    path = home.settings_file
    try:
        return Settings(**(tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error
    except SettingsError as error:
        raise UsageError(
            f"A NEWSVANE_ variable can't be read: {error}. Lists and tables are written as JSON."
        ) from error
    except ValidationError as error:
        raise UsageError(f"{describe_problems(error)} Check {path} and the NEWSVANE_ variables.") from None


def describe_problems(error: ValidationError) -> str:
    """Names each wrong setting, but not its value: that could be a key pasted in the wrong place."""
    sentences = []
    for problem in error.errors():
        name = ".".join(map(str, problem["loc"]))
        reason = problem["msg"].removeprefix("Value error, ")
        unknown = problem["type"] == "extra_forbidden"
        sentences.append(f"There is no setting {name}." if unknown else f"The setting {name} is wrong: {reason}.")
    return " ".join(sentences)


def _refuse_unknown_variables() -> None:
    for variable in os.environ:
        section, nested, _ = variable.removeprefix("NEWSVANE_").partition("__")
        if variable.startswith("NEWSVANE_") and nested and section.lower() not in Settings.model_fields:
            raise UsageError(f"{variable} names no setting. The sections are {', '.join(Settings.model_fields)}.")
