from django.urls import path

from apps.maps import views

urlpatterns = [
    path("", views.front_page, name="front"),
    path("sites/<slug:slug>/", views.site_page, name="site"),
    path("sites/<slug:slug>/embed/", views.embedded_page, name="embed"),
    path("words.js", views.words, name="words"),
]
