import time
from typing import Any
from urllib.parse import urlsplit

from django.contrib import admin, messages
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.html import format_html
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from apps.alerts import mail, outbox, words
from apps.alerts.forms import RuleForm
from apps.alerts.models import Episode, Message, Rule
from apps.alerts.schedules import MIDNIGHT
from apps.sensors.admin import managed_sites
from apps.sensors.limits import Limit
from apps.sensors.models import Sensor

TESTS = Limit("tests", 20, 600)


def _tag(text: object, tone: str) -> str:
    return format_html('<span class="tag {}">{}</span>', tone, text)


@admin.register(Rule)
class RuleAdmin(admin.ModelAdmin):
    form = RuleForm
    change_list_template = "admin/alerts/list.html"
    change_form_template = "admin/alerts/rule_form.html"
    list_display = ["name", "site", "looks_for", "applies", "enabled", "going_on", "last_message"]
    list_filter = ["enabled", ("site", admin.RelatedOnlyFieldListFilter)]
    list_select_related = ["site"]
    search_fields = ["name"]
    autocomplete_fields = ["sensors"]
    actions = ["send_test"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rule]:
        going = Episode.objects.filter(rule=OuterRef("pk"), ending="").order_by().values("rule")
        # One address that fails matters more than the others that work.
        retrying = Q(state=Message.State.WAITING) & ~Q(error="")
        last = (
            Message.objects.filter(rule=OuterRef("pk"))
            .alias(retrying=retrying)
            .order_by("-retrying", "-made_s", "-error")
        )
        return Rule.objects.filter(site__in=managed_sites(request)).annotate(
            going=Subquery(going.annotate(count=Count("pk")).values("count")),
            last_state=Subquery(last.values("state")[:1]),
            last_error=Subquery(last.values("error")[:1]),
        )

    def get_fieldsets(self, request: HttpRequest, rule: Rule | None = None) -> Any:
        if rule and not self.has_change_permission(request, rule):  # a webhook's address is often its password
            return [(None, {"fields": ["name", "site", "enabled", "looks_for", "applies", "sensors"]})]
        when = _(
            "In the site's time zone. From 22:00 to 07:00 runs into the next morning, and equal times make a whole day."
        )
        condition = ["kind", "source", "limit_db", "margin_db", "troubles", "minutes", "calm_minutes"]
        return [
            (None, {"fields": ["name", "site", "sensors", "enabled"]}),
            (_("What"), {"fields": condition}),
            (_("When"), {"fields": ["weekdays", ("start", "end")], "description": when}),
            (_("Whom to tell"), {"fields": ["emails", "webhook_url", *(["secret"] if rule else []), "language"]}),
        ]

    def get_readonly_fields(self, request: HttpRequest, rule: Rule | None = None) -> list[str]:
        return ["site", "secret", "looks_for", "applies"] if rule else []

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        sites = managed_sites(request)[:2]
        initial = {"site": sites[0].pk if len(sites) == 1 else None, "language": get_language()}
        return {**initial, "emails": getattr(request.user, "email", ""), **super().get_changeform_initial_data(request)}

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return super().formfield_for_foreignkey(db_field, request, queryset=managed_sites(request), **kwargs)

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        own = Sensor.objects.filter(site__in=managed_sites(request))
        return super().formfield_for_manytomany(db_field, request, queryset=own, **kwargs)

    def get_deleted_objects(self, rules: Any, request: HttpRequest) -> Any:
        """Django would list each of a rule's thousands of episodes."""
        counts = {
            model._meta.verbose_name_plural: model.objects.filter(rule__in=rules).count()
            for model in (Episode, Message)
        }
        return [str(rule) for rule in rules], {Rule._meta.verbose_name_plural: len(rules), **counts}, set(), []

    def save_model(self, request: HttpRequest, rule: Rule, form: Any, change: bool) -> None:
        super().save_model(request, rule, form, change)
        if rule.emails and (reason := mail.no_server()):
            self.message_user(request, reason, messages.WARNING)

    def response_add(self, request: HttpRequest, rule: Rule, post_url_continue: str | None = None) -> HttpResponse:
        return self._tested(request, rule) or super().response_add(request, rule, post_url_continue)

    def response_change(self, request: HttpRequest, rule: Rule) -> HttpResponse:
        return self._tested(request, rule) or super().response_change(request, rule)

    def _tested(self, request: HttpRequest, rule: Rule) -> HttpResponse | None:
        return self.send_test(request, Rule.objects.filter(pk=rule.pk)) if "_test" in request.POST else None

    @admin.action(description=_("Send a test of the selected rules"), permissions=["change"])
    def send_test(self, request: HttpRequest, rules: QuerySet[Rule]) -> HttpResponse:
        for rule in rules:
            if wait_s := TESTS.wait_s(request.user.pk):
                text = _("That is too many tests. Try again in %(time)s.") % {"time": words.duration(wait_s)}
                self.message_user(request, text, messages.ERROR)
                break
            outbox.send_test(rule, int(time.time()))
            self.message_user(request, _("A test of “%(rule)s” is on its way.") % {"rule": rule})
        return HttpResponseRedirect(reverse("admin:alerts_message_changelist"))

    @admin.display(description=_("looks for"))
    def looks_for(self, rule: Rule) -> str:
        return words.condition(vars(rule))

    @admin.display(description=_("when"))
    def applies(self, rule: Rule) -> str:
        days = [str(WEEKDAYS_ABBR[day]) for day in sorted(rule.weekdays)] if len(rule.weekdays) < 7 else []
        hours = [] if rule.start == rule.end == MIDNIGHT else [f"{rule.start:%H:%M}\N{EN DASH}{rule.end:%H:%M}"]
        return ", ".join(days + hours) or str(_("Always"))

    @admin.display(description=_("going on"))
    def going_on(self, rule: Any) -> str:
        address = reverse("admin:alerts_episode_changelist", query={"rule__id__exact": rule.pk, "going": "yes"})
        return format_html('<a href="{}">{}</a>', address, _tag(rule.going, "warning")) if rule.going else "0"

    @admin.display(description=_("last message"))
    def last_message(self, rule: Any) -> str | None:
        if rule.last_state is None:
            return None
        address = reverse("admin:alerts_message_changelist", query={"rule__id__exact": rule.pk})
        return format_html('<a href="{}">{}</a>', address, _state(rule.last_state, rule.last_error))


def _state(state: str, error: str) -> str:
    if state == Message.State.WAITING and error:
        return _tag(_("Retrying"), "warning")
    return _tag(Message.State(state).label, {"sent": "good", "failed": "bad"}.get(state, "waiting"))


class _RuleFilter(admin.RelatedFieldListFilter):
    def field_choices(self, field: Any, request: HttpRequest, model_admin: Any) -> list[Any]:
        return list(Rule.objects.filter(site__in=managed_sites(request)).values_list("pk", "name"))

    def has_output(self) -> bool:
        return bool(self.lookup_choices)


class _GoingFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "going"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("yes", _("Going on")), ("no", _("Ended"))]

    def queryset(self, request: HttpRequest, episodes: QuerySet[Episode]) -> QuerySet[Episode]:
        return episodes.filter({"yes": Q(ending=""), "no": ~Q(ending="")}.get(self.value() or "", Q()))


class _HistoryAdmin(admin.ModelAdmin):
    """What a rule led to. Its rights are the rule's."""

    change_list_template = "admin/alerts/list.html"
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(rule__site__in=managed_sites(request))

    def has_view_permission(self, request: HttpRequest, row: Any = None) -> bool:
        return request.user.has_perm("alerts.view_rule") or request.user.has_perm("alerts.change_rule")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, row: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, row: Any = None) -> bool:
        """Only along with its sensor or site, whose own page has judged that."""
        return not request.path.startswith(reverse("admin:app_list", args=["alerts"]))


@admin.register(Episode)
class EpisodeAdmin(_HistoryAdmin):
    list_display = fields = ("began", "sensor", "rule", "what", "lasted", "state")
    list_display_links = None
    list_filter = [_GoingFilter, ("rule", _RuleFilter)]
    list_select_related = ["rule__site", "sensor"]
    search_fields = ["sensor__slug", "sensor__name"]

    @admin.display(description=_("began"), ordering="start_s")
    def began(self, episode: Episode) -> str:
        when = words.moment(episode.start_s, episode.rule.site.zone)
        return format_html('<a href="{}">{}</a>', episode.moment_path, when)

    @admin.display(description=_("what"))
    def what(self, episode: Episode) -> str:
        return words.happening(episode, episode.rule.site.zone)

    @admin.display(description=_("lasted"))
    def lasted(self, episode: Episode) -> str:
        return words.duration(episode.last_s - episode.start_s)

    @admin.display(description=_("state"), ordering="ending")
    def state(self, episode: Episode) -> str:
        return episode.get_ending_display() or _tag(_("Going on"), "warning")


@admin.register(Message)
class MessageAdmin(_HistoryAdmin):
    list_display = ["subject", "made", "to", "outcome", "attempts", "error"]
    list_filter = ["state", "channel", ("rule", _RuleFilter)]
    list_select_related = ["rule__site"]
    fields = ["subject", "rule", "made", "to", "outcome", "attempts", "next_attempt", "error", "content"]
    actions = ["retry"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Message]:
        return super().get_queryset(request).defer("body")

    def has_retry_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("alerts.change_rule")

    @admin.action(description=_("Try the selected messages again now"), permissions=["retry"])
    def retry(self, request: HttpRequest, chosen: QuerySet[Message]) -> None:
        count = outbox.retry(chosen, int(time.time()))
        self.message_user(request, _("Messages that will be tried again: %(count)s.") % {"count": count})

    @admin.display(description=_("written"), ordering="made_s")
    def made(self, message: Message) -> str:
        return words.moment(message.made_s, message.rule.site.zone)

    @admin.display(description=_("to"))
    def to(self, message: Message) -> str | None:
        return message.address if message.channel == Message.Channel.EMAIL else urlsplit(message.address).hostname

    @admin.display(description=_("state"), ordering="state")
    def outcome(self, message: Message) -> str:
        return _state(message.state, message.error)

    @admin.display(description=_("next attempt"))
    def next_attempt(self, message: Message) -> str:
        return words.moment(message.due_s, message.rule.site.zone) if message.state == Message.State.WAITING else "-"

    @admin.display(description=_("content"))
    def content(self, message: Message) -> str:
        return format_html('<pre class="copy">{}</pre>', message.body)
