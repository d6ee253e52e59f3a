from django.urls import path

from apps.ratings.asking import rate
from apps.ratings.models import Rating
from apps.ratings.views import RatingsCsvView, ratings_page

urlpatterns = [
    path("sensors/<slug:id>/rate/", rate, {"kind": Rating.Kind.ON_SITE}, name="rate"),
    path("sensors/<slug:id>/rate/scene/", rate, {"kind": Rating.Kind.SCENE}, name="rate-scene"),
    path("sites/<slug:slug>/ratings/", ratings_page, name="ratings"),
    path("api/v1/sites/<slug:slug>/ratings.csv", RatingsCsvView.as_view(), name="ratings-csv"),
]
