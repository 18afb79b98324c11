"""Members, their roles and their passwords."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import urlsafe_base64_encode

from dashboard.shell.forms import dialog_link, form_page
from dashboard.shell.pages import Request, attempt, done, go, page, url
from dashboard.shell.tables import Cell, PageColumn, PageTable
from newsroom.actions import members
from newsroom.forms import ChangesOnly
from newsroom.models import Member, Role

ROLES = {
    Role.VIEWER: "Viewer: sees everything, changes nothing",
    Role.EDITOR: "Editor: also pins, withdraws, sets rules and runs tests",
    Role.ADMIN: "Admin: also manages slots, people, settings and keys",
}


class LinkTokens(PasswordResetTokenGenerator):
    """A link dies when the account gains other rights, since the admin who made it has seen it."""

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        sites = sorted(user.memberships.values_list("site_id", flat=True))
        rights = (user.is_superuser, user.groups.exists(), user.user_permissions.exists())
        return f"{super()._make_hash_value(user, timestamp)}{sites}{rights}"


tokens = LinkTokens()
set_password = PasswordResetConfirmView.as_view(
    template_name="registration/set_password.html",
    token_generator=tokens,
    post_reset_login=True,
    post_reset_login_backend="django.contrib.auth.backends.ModelBackend",
    success_url="/",
)


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(
        choices=list(ROLES.items()),
        coerce=lambda value: Role(int(value)),
        widget=forms.RadioSelect,
        initial=Role.EDITOR,
    )


class ChangeRoleForm(ChangesOnly, RoleForm):
    pass


class MemberForm(RoleForm):
    field_order = ["name"]
    name = forms.CharField(max_length=150, widget=forms.TextInput({"autofocus": True}))


def _member(request: Request, pk: int) -> Member:
    return get_object_or_404(request.site.members.select_related("user"), pk=pk)


def _link_page(request: Request, member: Member) -> HttpResponse:
    user = member.user
    address = reverse(
        "set_password", args=[urlsafe_base64_encode(b"%d" % user.pk), tokens.make_token(user)]
    )
    context = {
        "title": f"Send this link to {user}",
        "secret": request.build_absolute_uri(address),
        "lead": f"With it they choose their own password. It works once, for "
        f"{settings.PASSWORD_RESET_TIMEOUT // 86400} days, and is not shown again.",
        "next": url(request.site, "people"),
    }
    return render(request, "dashboard/settings/secret.html", context)


@page("people", Role.ADMIN)
def people(request: Request) -> HttpResponse:
    rows = []
    for member in request.site.members.select_related("user").order_by("user__username"):
        user, buttons = member.user, []
        if user != request.user:
            buttons = [
                ("member", "Role"),
                ("member_password", "Password"),
                ("member_remove", "Remove"),
            ]
        links = [
            dialog_link(url(request.site, n, member.pk), text, user.username) for n, text in buttons
        ]
        rows.append(
            [
                Cell(user.username, note="" if user.has_usable_password() else "No password yet"),
                Role(member.role).label,
                format_html('<div class="row end">' + "{}" * len(links) + "</div>", *links)
                if links
                else "",
            ]
        )
    columns = [PageColumn("Logs in as"), PageColumn("Role"), PageColumn("", "actions")]
    note = "The operator’s own accounts open every site and are not listed."
    empty = "Nobody else works here yet. Add your editors, so that each change bears a name."
    table = PageTable("people", columns, rows, "Members", note, empty, limit=2000)
    return render(request, "dashboard/settings/people.html", {"table": table})


@page("people", Role.ADMIN)
def add(request: Request) -> HttpResponse:
    started, form = timezone.now(), MemberForm(request.POST or None)
    form.fields["name"].help_text = f"Such as anna. In full that is anna@{request.site.slug}."
    if request.user.is_superuser:
        form.fields["name"].help_text += " As the operator, you may also name an existing account."
    if form.is_valid():
        with attempt(form):
            member = members.add_member(request.actor, request.site, **form.cleaned_data)
            if not member.user.has_usable_password() and members.is_own_account(
                member.user, request.site
            ):
                return _link_page(request, member)
            return done(request, started)
    return form_page(request, "Add a person", form, "Add")


@page("people", Role.ADMIN)
def role(request: Request, pk: int) -> HttpResponse:
    started, member = timezone.now(), _member(request, pk)
    form = ChangeRoleForm(request.POST or None, initial={"role": member.role})
    if form.is_valid():
        with attempt(form):
            members.set_role(request.actor, member, form.cleaned_data["role"])
            return done(request, started)
    return form_page(request, f"The role of {member.user}", form)


@page("people", Role.ADMIN)
def remove(request: Request, pk: int) -> HttpResponse:
    started, member = timezone.now(), _member(request, pk)
    if request.method == "POST":
        members.remove_member(request.actor, member)
        return done(request, started)
    lead = (
        "They lose this site at once. Their pins and rules stay, and so does their name in the log."
    )
    if members.is_own_account(member.user, request.site):
        lead += " Their account is deleted."
    return form_page(
        request, f"Remove {member.user}", forms.Form(), "Remove", lead=lead, danger=True
    )


@page("people", Role.ADMIN)
def new_password(request: Request, pk: int) -> HttpResponse:
    member = _member(request, pk)
    if request.method == "POST":
        members.allow_new_password(request.actor, member)
        return _link_page(request, member)
    lead = "Their password stops working and they are logged out. You get a link to send them."
    return form_page(
        request, f"A new password for {member.user}", forms.Form(), "Make a link", lead=lead
    )


@page("", post=Role.VIEWER)
def password(request: Request) -> HttpResponse:
    user: Any = request.user
    form = PasswordChangeForm(user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(
            request, "Your password is changed, and your other sessions are logged out."
        )
        return go(request, "desk")
    return form_page(request, "Change password", form, "Change password")


urlpatterns = [
    path("people/", people, name="people"),
    path("people/new/", add, name="member_new"),
    path("people/<int:pk>/", role, name="member"),
    path("people/<int:pk>/remove/", remove, name="member_remove"),
    path("people/<int:pk>/password/", new_password, name="member_password"),
    path("password/", password, name="password"),
]
