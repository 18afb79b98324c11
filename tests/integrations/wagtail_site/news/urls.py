"""Pages that render whichever tag a test names, behind Django's page cache."""

from django.http import HttpResponse
from django.template import RequestContext, Template
from django.urls import include, path
from django.views.decorators.cache import cache_page

from .models import Story, Tag


def reader(request):
    return request.COOKIES.get("member")


@cache_page(600)
def tags(request):
    context = {"stories": Story.objects.order_by("-pk"), "first": Story.objects.first()}
    context["mixed"] = [Tag(name="Advertisement"), *context["stories"]]
    template = Template("{% load abovefold %}" + request.GET["tags"])
    return HttpResponse(template.render(RequestContext(request, context)))


urlpatterns = [path("tags/", tags), path("", include("paper.urls"))]
